// Use against allocation. Slurm measures a job once, at its end, so a job counts whole in the period in which it ended.
#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

struct EfficiencyQuestion {
  enum class Resource { cpu, mem, gpu };

  Selection selection;
  std::vector<std::string> by; // Without any, one row for each job.
  Resource rank_by = Resource::cpu;
  std::optional<int64_t> limit;
};

// Lists the most wasteful rows first. Rows grouped by a unit of time come in the order of time.
void report_efficiency(const Site& site, const EfficiencyQuestion& question, TableSink& table);

} // namespace tresor::usage
