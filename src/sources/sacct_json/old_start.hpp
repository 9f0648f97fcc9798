#pragma once

#include "model/job.hpp"

#include <span>
#include <string_view>

namespace tresor::sources::sacct_json {

// Before Slurm 22.05.8, JSON gives a job's eligible time as its start. This replaces it with the start that the job's
// other times show, or makes it unknown. `release` is "" for jobs that were cut out of their reply; their start changes
// only where the other times contradict it. Returns whether it changed.
bool correct_old_start(model::Job& job, std::span<const model::Step> steps, std::string_view release);

} // namespace tresor::sources::sacct_json
