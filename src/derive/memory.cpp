#include "derive/memory.hpp"

#include "base/text.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"

namespace tresor::derive {
namespace {

using Per = slurm::MemoryRequest::Per;

// `mib` is empty if the job's memory cannot be known.
struct MemoryEstimate {
  Int mib;
  std::string_view source;
};

MemoryEstimate all_of_the_nodes(JobEvidence& evidence) {
  return {.mib = evidence.nodes() != nullptr ? evidence.nodes()->mem_mib : Int(), .source = "whole-node"};
}

MemoryEstimate by_request(const model::Job& job, JobEvidence& evidence, const slurm::Request& request,
                          std::string_view source) {
  if (request.mem_per_node_mib == 0 || request.mem_per_cpu_mib == 0) {
    return all_of_the_nodes(evidence);
  }
  return {.mib = request.mem_mib(evidence.node_count().value_or(0), job.cpus.value_or(0), job.gpus.value_or(0)),
          .source = source};
}

// Whether the figure is that of whole nodes. For a job that asks for no memory or for all,
// ReqTRES holds the memory of its partition's first node.
bool is_size_of_nodes(const model::Job& job, const JobEvidence& evidence, int64_t mib) {
  const int64_t nodes = slurm::tres_count(job.tres_req.value_or(""), "node").value_or(job.nodes.value_or(1));
  return std::ranges::any_of(evidence.inventory().kinds(), [&](const Hardware& kind) {
    return kind.mem_mib * nodes == mib && std::ranges::contains(kind.partitions, job.partition.value_or(""));
  });
}

// The job's total, as ReqMem gives it from Slurm 21.08 on.
MemoryEstimate by_total(const model::Job& job, JobEvidence& evidence, MemoryEstimate total) {
  const MemoryEstimate whole = all_of_the_nodes(evidence);
  if (total.mib != whole.mib && is_size_of_nodes(job, evidence, *total.mib)) {
    return evidence.holds_all_cpus() == true ? whole : MemoryEstimate();
  }
  // The total is for the number of nodes asked for. With another number, it is unknown whether it was scaled.
  const Int asked = job.tres_req ? slurm::tres_count(*job.tres_req, "node") : job.req_nodes;
  return asked > 0 && job.nodes && asked != job.nodes ? MemoryEstimate() : total;
}

MemoryEstimate find_memory(const model::Job& job, JobEvidence& evidence) {
  const auto in_column = slurm::parse_memory_request(job.req_mem.value_or(""));
  if (in_column && in_column->mib > 0 && in_column->per != Per::job) {
    const bool is_per_cpu = in_column->per == Per::cpu;
    return by_request(job, evidence,
                      {.mem_per_node_mib = is_per_cpu ? Int() : in_column->mib,
                       .mem_per_cpu_mib = is_per_cpu ? in_column->mib : Int()},
                      "req-mem");
  }
  if (const KnownRequest* shown = evidence.shown(); shown != nullptr && shown->request.names_memory()) {
    return by_request(job, evidence, shown->request, "snapshot");
  }
  const KnownRequest* typed = evidence.typed();
  if (typed != nullptr && typed->request.names_memory()) {
    return by_request(job, evidence, typed->request, typed->is_memory_in_script ? "script" : "submit-line");
  }

  MemoryEstimate total{.source = "req-tres"};
  if (in_column && in_column->mib > 0) {
    total = {.mib = in_column->mib, .source = "req-mem"};
  } else if (const Int in_tres = slurm::tres_count(job.tres_req.value_or(""), "mem"); in_tres > 0) {
    total.mib = in_tres;
  }
  const slurm::Request fallback = default_memory_request(evidence.partition(), evidence.configuration(), job.gpus != 0);
  const bool typed_no_request = typed != nullptr && typed->is_complete;

  // Slurm copies DefMemPerCPU or DefMemPerNode into the request. So if one is set, a request of 0 means --mem=0.
  const bool is_zero = in_column && in_column->mib == 0 && in_column->per != Per::job;
  const bool requests_none =
      typed_no_request || (is_zero ? fallback.mem_per_gpu_mib.has_value() : in_column && !total.mib);
  if (requests_none && fallback.names_memory()) {
    const MemoryEstimate by_default = by_request(job, evidence, fallback, "default");
    const bool was_default_then = fallback.mem_per_gpu_mib || (!is_zero && (!total.mib || total.mib == by_default.mib));
    if (was_default_then) {
      return by_default;
    }
  }
  if (total.mib && !is_zero && !(typed_no_request && !fallback.names_memory())) {
    return by_total(job, evidence, total);
  }
  // A job without any limit that shares its nodes has no figure: all of each would count them several times.
  const bool has_no_limit = in_column || typed_no_request;
  return has_no_limit && evidence.holds_all_cpus() == true ? all_of_the_nodes(evidence) : MemoryEstimate();
}

} // namespace

// A partition's default comes before the cluster's, and one for each GPU before the others.
slurm::Request default_memory_request(const Configuration* partition, const Configuration* cluster, bool has_gpus) {
  const auto given = [](const Configuration* place, std::string_view key) {
    const Int mib = place != nullptr ? place->keys.number(key) : Int();
    return mib > 0 ? mib : Int();
  };
  for (const Configuration* place : {partition, cluster}) {
    // scontrol shows DefMemPerGPU inside JobDefaults.
    const std::string_view defaults = place != nullptr ? place->keys.get("JobDefaults").value_or("") : "";
    const Int per_gpu = std::max(given(place, "DefMemPerGPU"), slurm::tres_count(defaults, "DefMemPerGPU"));
    if (per_gpu > 0 && has_gpus) {
      return {.mem_per_gpu_mib = per_gpu};
    }
  }
  for (const Configuration* place : {partition, cluster}) {
    if (const Int per_cpu = given(place, "DefMemPerCPU")) {
      return {.mem_per_cpu_mib = per_cpu};
    }
    if (const Int per_node = given(place, "DefMemPerNode")) {
      return {.mem_per_node_mib = per_node};
    }
  }
  return {};
}

void derive_memory(model::Job& job, JobEvidence& evidence) {
  if (const Int recorded = slurm::tres_count(job.tres_alloc.value_or(job.tres_alloc_part.value_or("")), "mem");
      recorded > 0) {
    job.mem_mib = recorded;
    job.mem_source = "recorded";
  } else if (const MemoryEstimate found = find_memory(job, evidence); found.mib) {
    job.mem_mib = found.mib;
    job.mem_source = found.source;
    job.recovered = job.recovered.value_or(0) | model::k_mem_recovered;
  }
}

} // namespace tresor::derive
