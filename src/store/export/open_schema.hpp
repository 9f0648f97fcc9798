// The tables that tresor sql and tresor export show to the outside. docs/reference/export.md describes them.
#pragma once

#include "store/segments/segment_sql.hpp"

namespace tresor::store {

// Raised when a column goes or changes its meaning, but not when one is added.
// 1: the first schema.
constexpr int64_t k_public_schema_version = 1;

// The fields that the tables have, which leaves out those that only the merge needs.
model::JobColumns open_job_columns();
model::StepColumns open_step_columns();

// A subquery with `record` and the open fields of the jobs in the segments, and for jobs `job_id` too. The segments
// may be none.
std::string public_jobs(const Catalogue& catalogue, std::span<const Segment> segments);
std::string public_steps(const Catalogue& catalogue, std::span<const Segment> segments);

} // namespace tresor::store
