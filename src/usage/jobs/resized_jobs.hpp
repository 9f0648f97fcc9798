// Slurm ends a job's record as RESIZING when its size changes, and goes on in another.
#pragma once

#include "usage/query/selection.hpp"

#include <map>
#include <set>

namespace tresor::usage {

// The jobs that were resized within a window, whichever of their records the scope selects.
class ResizedJobs {
public:
  ResizedJobs(const store::Snapshot& snapshot, const Scope& scope, Window window);

  // What the functions below read.
  static model::JobColumns columns();

  // Whether any resized job has its id.
  bool has_id_of(const model::Job& job) const;

  // Whether the record continues an earlier one. Its start is then the resize, and no end of a wait.
  bool continues_earlier_record(const model::Job& job) const;
  store::Condition may_continue_earlier_record() const; // All such records meet it.

  // A step outlasts the resize and is measured once. This gives the record its part of the job's CPU time, peaks and
  // energy, so that all records show the same efficiency.
  void share_measurements(model::Job& job);

private:
  struct Measured {
    Int cpu_used_us;
    Int mem_peak_mib;
    Int gpu_peak_percent;
    Int gpu_mem_peak_mib;
    Int gpu_util_zero;
    Int energy_used_joules;
  };
  using IdAndTime = std::pair<int64_t, Instant>;

  std::vector<int64_t> ids() const;
  void pool_measurements();

  const store::Snapshot& m_snapshot;
  const store::Cluster& m_cluster;
  std::set<IdAndTime> m_resizes;
  std::optional<std::map<IdAndTime, Measured>> m_measured; // By the record's start.
};

} // namespace tresor::usage
