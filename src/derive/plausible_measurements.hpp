#pragma once

#include "model/job.hpp"

#include <span>

namespace tresor {

// Empties the derived measurements that cannot be true, and marks the job as suspect.
void drop_implausible_measurements(Job& job, std::span<const Step> steps);

} // namespace tresor
