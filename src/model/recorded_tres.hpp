#pragma once

#include "model/fields.hpp"
#include "slurm/tres.hpp"

namespace tresor::model {

inline JobColumns recorded_tres_columns() {
  return {&Job::cpus, &Job::mem_mib, &Job::nodes, &Job::billing, &Job::gpus, &Job::other_tres, &Job::recovered};
}

// Calls `visit(name, count)` for what Slurm recorded a job as holding: CPUs first, and nothing that was recovered.
template <typename Visitor>
void for_each_recorded_tres(const Job& job, Visitor visit) {
  const auto is_recovered = [&](int64_t bit) { return (job.recovered.value_or(0) & bit) != 0; };
  visit("cpu", job.cpus.value_or(0));
  visit("mem", is_recovered(k_mem_recovered) ? 0 : job.mem_mib.value_or(0));
  visit("node", job.nodes.value_or(0));
  visit("billing", job.billing.value_or(0));
  visit(slurm::k_gpu, is_recovered(k_gpus_recovered) ? 0 : job.gpus.value_or(0));
  for (std::string_view list = job.other_tres.value_or(""); !list.empty();) {
    const slurm::TresEntry entry = slurm::take_tres(list);
    if (!is_recovered(k_gpu_types_recovered) || !entry.name.starts_with(slurm::k_typed_gpu_prefix)) {
      visit(entry.name, entry.count);
    }
  }
}

} // namespace tresor::model
