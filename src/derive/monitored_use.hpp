// What Jobstats and Prometheus measured of a job. It is worked out when a report asks and is not stored, because
// inflating a summary would take as long as the rest of the job's import.
#pragma once

#include "model/fields.hpp"
#include "model/monitoring.hpp"

#include <functional>

namespace tresor::derive {

// The GPUs that have a mean, during the time that it covers.
struct GpuMean {
  double measured_seconds = 0; // GPUs × seconds.
  double used_seconds = 0;
  int64_t unused_gpus = 0;

  double fraction() const { return used_seconds / measured_seconds; }
};

struct MonitoredUse {
  Int cpu_used_us;
  Int mem_peak_mib;
  Int gpu_mem_peak_mib;
  Int gpu_joules;
  double gpu_energy_share = 0; // Of its GPUs' hours, those that the joules are of.
  std::optional<GpuMean> gpu_mean;
  std::vector<model::NodeSummary> gpus_by_node; // Those that the mean is of.

  bool is_from_jobstats = false;
  bool is_from_prometheus = false;
  bool has_damaged_summary = false;
};

// What monitored_use() reads.
model::JobColumns monitoring_columns();

// Whether monitored_use() can give anything. It is cheap.
bool has_summary(const model::Job& job);

// The CPU time and the memory are unknown unless each node has them. A summary of another attempt is ignored.
// `may_use_mig` is asked only about a job with a mean of 0, which the usual metric shows for every MIG instance.
MonitoredUse monitored_use(const model::Job& job, const std::function<bool()>& may_use_mig);

} // namespace tresor::derive
