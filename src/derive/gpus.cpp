#include "derive/gpus.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"
#include "slurm/tres.hpp"

namespace tresor {
namespace {

// The GPUs in AllocGRES or ReqGRES, such as gpu:p100:2,craynetwork:1. Old releases print the name as a number.
int64_t gpus_in_gres(std::string_view list) {
  int64_t gpus = 0;
  while (!list.empty()) {
    const std::string_view entry = take_until(list, ',');
    const std::string_view name = split_once(entry, ':').first;
    if (name == "gpu" || name == "7696487") {
      gpus += entry == name ? 1 : parse_int(entry.substr(entry.rfind(':') + 1)).value_or(1);
    }
  }
  return gpus;
}

void set_gpus(Job& job, int64_t gpus, std::string_view source, bool is_recovered) {
  job.gpus = gpus;
  job.gpus_source = source;
  if (is_recovered) {
    job.recovered = job.recovered.value_or(0) | k_gpus_recovered;
  }
}

} // namespace

GpuEvidence::GpuEvidence(const Facts& facts) {
  m_tracked_since = parse_int(find_property(facts, property::k_first_gpu_job).value_or("")).value_or(k_forever);
  for (const TresType& type : facts.all<TresType>()) {
    if (type.name == slurm::k_gpu && type.created) {
      m_tracked_since = std::min(m_tracked_since, *type.created);
    }
  }
}

void GpuEvidence::derive(Job& job) const {
  if (const auto recorded = slurm::gpu_count(job.tres_alloc.value_or(""))) {
    set_gpus(job, *recorded, "recorded", false);
  } else if (const auto in_part = slurm::tres_count(job.tres_alloc_part.value_or(""), slurm::k_gpu)) {
    set_gpus(job, *in_part, "recorded", false);
  } else if (job.gres_alloc) {
    set_gpus(job, gpus_in_gres(*job.gres_alloc), "alloc-gres", true);
  } else if (const int64_t per_node = gpus_in_gres(job.gres_req.value_or("")); per_node > 0 && job.nodes) {
    set_gpus(job, per_node * *job.nodes, "req-gres", true);
  } else if (job.tres_alloc && job.run_start.value_or(k_dawn) >= m_tracked_since) {
    set_gpus(job, 0, "recorded", false);
  }
}

uint64_t GpuEvidence::fingerprint(Window window) const {
  return static_cast<uint64_t>(m_tracked_since <= window.from ? k_dawn
                               : m_tracked_since > window.to  ? k_forever
                                                              : m_tracked_since);
}

} // namespace tresor
