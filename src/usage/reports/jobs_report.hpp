#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

struct JobsRequest {
  Selection selection;
  std::vector<std::string> fields;
  std::vector<std::string> sort; // Fields; -name or name:desc puts the largest first.
  bool with_steps = false;
  int64_t offset = 0; // Offset and limit count jobs, not steps.
  std::optional<int64_t> limit;
  bool with_total = false; // Of all matching jobs, whatever the offset and limit.
};

// Returns the number of jobs listed.
int64_t report_jobs(const Site& site, const JobsRequest& request, TableSink& table);

} // namespace tresor::usage
