// In merging, plausible times beat suspect ones, whichever source is the better one otherwise.
#pragma once

#include "model/job.hpp"

namespace tresor {

// If the other record of the same attempt has more plausible times: a copy of the job that does not contradict them.
std::optional<Job> without_outranked_times(const Job& job, const Job& other);

} // namespace tresor
