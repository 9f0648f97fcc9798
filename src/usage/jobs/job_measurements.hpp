// The measurements whose meaning depends on other records, and which therefore cannot be stored with the job.
#pragma once

#include "usage/jobs/node_occupancy.hpp"
#include "usage/jobs/resized_jobs.hpp"

namespace tresor::usage {

// Each kind of evidence is read when a job first needs it.
class JobMeasurements {
public:
  JobMeasurements(const store::Snapshot& snapshot, const Scope& scope);

  // What the functions below read.
  static model::JobColumns columns();

  // Returns the job with its part of a resized job's measurements, and with a GPU peak of 0 where that is a
  // measurement. A job that needs either is copied into `copy`.
  const model::Job& completed(const model::Job& job, std::optional<model::Job>& copy);
  const model::Job& completed(model::Job&& job, std::optional<model::Job>& copy) = delete;

  // Slurm gives each job the whole energy of its nodes. This returns the job's part, by its share of the CPU seconds
  // allocated on them while it ran. It is unknown without energy, nodes or CPUs.
  Int share_of_energy(const model::Job& job);

  const ResizedJobs& resized_jobs() const { return m_resized; }

private:
  const derive::Inventory& inventory();
  void read_measured_nodes();
  bool had_measured_gpus(const model::Job& job);

  const store::Snapshot& m_snapshot;
  const store::Cluster& m_cluster;
  ResizedJobs m_resized;
  std::optional<derive::Inventory> m_inventory;
  std::optional<NodeOccupancy> m_occupancy;
  std::optional<std::map<std::string, Instant>> m_measured_since; // By node: the first start of a job that used a GPU.
};

} // namespace tresor::usage
