// What a job used, from all sources. It depends on other records or on a summary, and so is not stored with the job.
#pragma once

#include "derive/monitored_use.hpp"
#include "model/resources.hpp"
#include "usage/jobs/node_occupancy.hpp"
#include "usage/jobs/resized_jobs.hpp"

namespace tresor::usage {

struct MeasuredUse {
  Int cpu_used_us;
  Int mem_peak_mib;
  Int gpu_peak_percent; // Each busy GPU is 100.
  Int gpu_mem_peak_mib;
  std::optional<derive::GpuMean> gpu_mean;
  Int gpus_unused;
  Int node_joules; // Of its whole nodes, as Slurm gives it.
  Int gpu_joules;
  double gpu_energy_share = 0; // Of its GPUs' hours, those that the joules are of.

  // Bits of the namespace measurement_source.
  unsigned sources = 0;
  bool has_damaged_summary = false;

  // Whether the joules of its GPUs lack more than 1% of their hours.
  bool has_gaps_in_gpu_energy() const;
};

namespace measurement_source {
constexpr unsigned k_slurm = 1;
constexpr unsigned k_jobstats = 2;
constexpr unsigned k_prometheus = 4;
} // namespace measurement_source

// Such as "slurm,jobstats"; unknown for none.
Value source_names(unsigned sources);

// The notes that a report needs about so many jobs.
std::string damaged_summary_note(int64_t jobs);
std::string whole_node_energy_note(int64_t jobs);
std::string gpu_energy_note(int64_t jobs);
std::string gpu_energy_gaps_note(int64_t jobs);

// The fraction of a job's GPUs that a part of it has. GPUs that Slurm did not record are taken to lie as the CPUs do.
double fraction_of_gpus(const model::Allocation& part, const model::Allocation& whole);

// By the types of its GPUs, or without those by its nodes'. Reads other_tres, node_list and run_start.
bool may_use_mig(const model::Job& job, const derive::Inventory& inventory);

// Each kind of evidence is read when a job first needs it.
class JobMeasurements {
public:
  JobMeasurements(const store::Snapshot& snapshot, const Scope& scope);

  // What the functions below read.
  static model::JobColumns columns();

  // A resized job's record gets its part of the measurements, and a GPU peak is 0 only where that is a measurement.
  MeasuredUse of(const model::Job& job);

  // The summaries alone. The result lasts until the next call.
  const derive::MonitoredUse& monitored(const model::Job& job);

  // Slurm gives each job the whole energy of its nodes. This returns the job's part, by its share of the CPU seconds
  // allocated on them while it ran. It is unknown without energy, nodes or CPUs.
  Int share_of_energy(const model::Job& job, const Int& node_joules);

  const ResizedJobs& resized_jobs() const { return m_resized; }

private:
  const derive::Inventory& inventory();
  MeasuredUse measured_by_slurm(const model::Job& job);
  void read_measured_nodes();
  bool had_measured_gpus(const model::Job& job);

  const store::Snapshot& m_snapshot;
  const store::Cluster& m_cluster;
  ResizedJobs m_resized;
  std::optional<derive::Inventory> m_inventory;
  std::optional<NodeOccupancy> m_occupancy;
  std::optional<std::map<std::string, Instant>> m_measured_since; // By node: the first start of a job that used a GPU.

  // A listing asks about one job for each of its fields, so the last answer is kept.
  model::JobColumns m_monitoring_columns = derive::monitoring_columns();
  std::string m_monitored_key;
  std::string m_scratch_key;
  derive::MonitoredUse m_monitored;
};

} // namespace tresor::usage
