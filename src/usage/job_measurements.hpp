// The measurements whose meaning depends on other records, and which therefore cannot be stored with the job.
#pragma once

#include "usage/node_occupancy.hpp"
#include "usage/resized_jobs.hpp"

namespace tresor {

// Each kind of evidence is read when a job first needs it.
class JobMeasurements {
public:
  JobMeasurements(const Snapshot& snapshot, const Scope& scope);

  // What the functions below read.
  static JobColumns columns();

  // The job with the CPU time and peaks of a resized job's record, and with a GPU peak of 0 where that is a
  // measurement. Most jobs are complete already; any other is copied into `room`.
  const Job& completed(const Job& job, std::optional<Job>& room);

  // Slurm gives each job the whole energy of its nodes. This is the job's part of that, by the CPU seconds allocated
  // there while it ran. Nothing where it has no energy, or its nodes or CPUs are unknown.
  Int share_of_energy(const Job& job);

  const ResizedJobs& resized_jobs() const { return m_resized; }

private:
  const Inventory& inventory();
  void read_measured_nodes();
  bool had_measured_gpus(const Job& job);

  const Snapshot& m_snapshot;
  const Cluster& m_cluster;
  ResizedJobs m_resized;
  std::optional<Inventory> m_inventory;
  std::optional<NodeOccupancy> m_occupancy;
  std::optional<std::map<std::string, Instant>> m_measured_since; // By node: the first start of a job that used a GPU.
};

} // namespace tresor
