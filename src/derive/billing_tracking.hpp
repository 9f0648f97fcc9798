// Since when Slurm recorded billing, which decides whether a job that shows none was billed 0.
#pragma once

#include "base/time.hpp"
#include "model/fact.hpp"

namespace tresor::derive {

// A job that started before this moment and shows no billing has an unknown figure. k_max_time if Slurm still has none.
Instant billing_recorded_since(const model::Facts& facts);

} // namespace tresor::derive
