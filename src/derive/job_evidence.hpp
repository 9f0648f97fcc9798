// What can be learnt about one job beside its AllocTRES. Each part is worked out when it is first asked for, so a job
// that Slurm recorded in full costs nothing.
#pragma once

#include "derive/inventory.hpp"
#include "slurm/request.hpp"

namespace tresor::derive {

// The nodes of a job, added up.
struct NodeTotals {
  std::vector<const Hardware*> each;
  int64_t cpus = 0;
  int64_t gpus = 0;
  Int mem_mib; // What jobs can have. Empty if a node's RealMemory is not set.
};

// A job's request as one source gives it.
struct KnownRequest {
  slurm::Request request;
  bool is_complete = false;     // No unseen #SBATCH line or unreadable word can have added to it.
  bool is_gpus_doubted = false; // Words that may be options name GPUs, or a GPU option is unreadable.
  bool is_gpus_in_script = false;
  bool is_memory_in_script = false;
  std::optional<slurm::GpuCounts> allocated_gpus; // scontrol's JOB_GRES.
};

// From the submit line and the #SBATCH lines.
std::optional<KnownRequest> typed_request(const model::Job& job);

// From scontrol show job.
std::optional<KnownRequest> shown_request(const model::Job& job);

class JobEvidence {
public:
  JobEvidence(const model::Job& job, const Inventory& inventory) : m_job(job), m_inventory(inventory) {}

  const Inventory& inventory() const { return m_inventory; }

  // Null unless every node is described.
  const NodeTotals* nodes();
  Int node_count();

  // Null where there is none.
  const KnownRequest* typed();
  const KnownRequest* shown();
  const Configuration* partition() const;
  const Configuration* configuration() const { return m_inventory.configuration(moment()); }

  // Nothing without the nodes or the CPUs.
  std::optional<bool> holds_all_cpus();

  // Whether the job or its partition asked for whole nodes, which come with all their GPUs.
  bool is_exclusive();

private:
  template <typename Value>
  using Lazy = std::optional<std::optional<Value>>;

  Instant moment() const { return m_job.run_start.value_or(k_max_time); }

  const model::Job& m_job;
  const Inventory& m_inventory;
  Lazy<NodeTotals> m_nodes;
  Lazy<KnownRequest> m_typed;
  Lazy<KnownRequest> m_shown;
};

} // namespace tresor::derive
