#pragma once

#include "model/job.hpp"

#include <span>

namespace tresor {

// Sets the configuring_ fields of a job that has started, from its timeline. Without evidence they stay unknown.
void derive_configuring(Job& job, std::span<const Step> steps);

} // namespace tresor
