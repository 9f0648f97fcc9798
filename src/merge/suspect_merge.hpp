// In merging, plausible times beat suspect ones, whichever source is the better one otherwise.
#pragma once

#include "model/job.hpp"

namespace tresor {

// Returns a copy of the job without its suspect times, if the other record of the same attempt has more plausible ones.
std::optional<Job> without_outranked_times(const Job& job, const Job& other);

} // namespace tresor
