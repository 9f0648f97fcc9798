#pragma once

#include "model/job.hpp"

#include <span>

namespace tresor {

// Sums up what a finished job's steps measured: cpu_used_us, the three peaks and energy_used_joules. What was not
// measured for the whole job stays empty.
void derive_measurements(Job& job, std::span<const Step> steps);

} // namespace tresor
