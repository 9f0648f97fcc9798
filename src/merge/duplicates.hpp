// Finds a job that would count twice, because it was read in two zones or given two clusters.
#pragma once

#include "merge/attempts.hpp"

namespace tresor::merge {

// Compares the raw ids, or the JobIDs if a record has no raw id.
bool have_same_ids(const model::Job& left, const model::Job& right);

// Whether both records describe the same run, perhaps read in different zones. A job that never started has none.
bool is_same_run(const model::Job& left, const model::Job& right);

// Throws Error if a new attempt is another one with all its times shifted by a zone's offset.
void refuse_zone_shifts(std::span<const InputRecord> records, std::span<const Attempt> attempts);

} // namespace tresor::merge
