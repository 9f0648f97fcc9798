// In merging, plausible times beat suspect ones, whichever source is the better one otherwise.
#pragma once

#include "model/job.hpp"

namespace tresor::merge {

// Whether Submit contradicts the other times of the record.
bool has_suspect_submit(const model::Job& job);

// Returns a copy of the job without its suspect times, if the other record of the same attempt has more plausible ones.
std::optional<model::Job> without_outranked_times(const model::Job& job, const model::Job& other);

} // namespace tresor::merge
