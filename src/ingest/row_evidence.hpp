// What one row of a job shows about its source and its cluster.
#pragma once

#include "base/time.hpp"
#include "model/job.hpp"

#include <span>

namespace tresor::ingest {

// The source cannot have been taken before this moment. Eligible is left out, because --begin puts it in the future;
// so are the times that scontrol only expects.
Instant latest_moment(const model::Job& job);

// The same with the times of its steps, as far as the clock allows them. 0 for a runaway. The row must have
// passed find_time_fault().
Instant latest_plausible_moment(const model::Job& job, std::span<const model::Step> steps, Instant clock);

// When the row shows that GPUs were tracked; k_max_time if it does not.
Instant moment_showing_gpus(const model::Job& job);

} // namespace tresor::ingest
