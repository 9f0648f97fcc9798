#include "derive/monitored_use.hpp"

#include "base/text.hpp"
#include "model/plausibility.hpp"
#include "model/run.hpp"
#include "slurm/hostlist.hpp"

#include <algorithm>
#include <cmath>

namespace tresor::derive {
namespace {

using model::GpuSummary;
using model::MonitoringSummary;
using model::NodeSummary;

constexpr double k_bytes_per_mib = 1 << 20;
constexpr double k_microseconds_per_second = 1e6;

int64_t bounded_whole(double number) {
  constexpr double k_largest = 1e18;
  return std::llround(std::min(number, k_largest));
}

Int mib_of_peak(const std::optional<double>& bytes) {
  return bytes ? Int(bounded_whole(std::ceil(*bytes / k_bytes_per_mib))) : Int();
}

int64_t seconds_held(const model::Job& job) {
  return job.start > 0 && job.end >= job.start ? *job.end - *job.start : *job.run_seconds + job.suspended.value_or(0);
}

bool names_node_of(const MonitoringSummary& summary, const model::Job& job) {
  const std::vector<std::string> nodes =
      slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
  return nodes.empty() || std::ranges::any_of(summary.nodes, [&](const NodeSummary& node) {
           return std::ranges::contains(nodes, split_once(node.name, '.').first);
         });
}

bool has_length_of(const MonitoringSummary& summary, const model::Job& job) {
  constexpr int64_t k_parts_of_tolerance = 50;
  const int64_t held = seconds_held(job);
  return std::abs(summary.seconds.value_or(held) - held) <= std::max(k_minute, held / k_parts_of_tolerance);
}

// A job keeps its AdminComment when it is requeued, and sacctmgr writes one to all of its records.
bool describes_attempt(const MonitoringSummary& summary, const model::Job& job) {
  // Elsewhere the names are not compared, since a site's host names can differ from Slurm's.
  const bool has_other_attempts =
      job.restarts > 0 || job.state == "REQUEUED" || job.state == "PREEMPTED" || job.state == "NODE_FAIL";
  return has_length_of(summary, job) && (!has_other_attempts || names_node_of(summary, job));
}

std::optional<double> sum_over_nodes(const MonitoringSummary& summary, const model::Job& job,
                                     std::optional<double> NodeSummary::* amount) {
  double sum = 0;
  int64_t nodes = 0;
  for (const NodeSummary& node : summary.nodes) {
    sum += (node.*amount).value_or(0);
    nodes += (node.*amount).has_value() ? 1 : 0;
  }
  return nodes > 0 && nodes >= job.nodes.value_or(std::ssize(summary.nodes)) ? std::optional(sum) : std::nullopt;
}

std::optional<double> sum_over_gpus(const MonitoringSummary& summary, std::optional<double> GpuSummary::* amount) {
  std::optional<double> sum;
  for (const NodeSummary& node : summary.nodes) {
    for (const GpuSummary& gpu : node.gpus) {
      sum = gpu.*amount ? std::optional(sum.value_or(0) + *(gpu.*amount)) : sum;
    }
  }
  return sum;
}

std::optional<GpuMean> gpu_mean_of(const MonitoringSummary& summary, const model::Job& job) {
  const auto run = static_cast<double>(*job.run_seconds);
  const auto held = static_cast<double>(std::max<int64_t>(seconds_held(job), 1));
  GpuMean mean;
  for (const NodeSummary& node : summary.nodes) {
    for (const GpuSummary& gpu : node.gpus) {
      if (gpu.mean_percent) {
        const double seconds = std::min(gpu.measured_seconds.value_or(held) / held, 1.0) * run;
        mean.measured_seconds += seconds;
        mean.used_seconds += seconds * *gpu.mean_percent / 100;
        mean.unused_gpus += *gpu.mean_percent == 0 ? 1 : 0;
      }
    }
  }
  if (mean.measured_seconds == 0) {
    return std::nullopt;
  }
  // No more can have been measured than was allocated.
  if (job.gpus) {
    const double scale = std::min(static_cast<double>(*job.gpus) * run / mean.measured_seconds, 1.0);
    mean = {.measured_seconds = mean.measured_seconds * scale,
            .used_seconds = mean.used_seconds * scale,
            .unused_gpus = std::min(mean.unused_gpus, *job.gpus)};
  }
  return mean;
}

// A GPU that the summary lacks is a gap too. Some GPU must have joules.
double energy_share_of(const MonitoringSummary& summary, const model::Job& job) {
  const auto held = static_cast<double>(std::max<int64_t>(seconds_held(job), 1));
  double measured = 0;
  int64_t gpus = 0;
  for (const NodeSummary& node : summary.nodes) {
    for (const GpuSummary& gpu : node.gpus) {
      measured += gpu.joules ? std::min(gpu.power_seconds.value_or(held) / held, 1.0) : 0;
      ++gpus;
    }
  }
  return std::min(measured / static_cast<double>(job.gpus.value_or(gpus)), 1.0);
}

void drop_false_zeros(MonitoringSummary& summary, const std::function<bool()>& may_use_mig) {
  std::optional<bool> is_false;
  for (NodeSummary& node : summary.nodes) {
    for (GpuSummary& gpu : node.gpus) {
      if (gpu.mean_percent == 0 && (is_false ? *is_false : is_false.emplace(may_use_mig()))) {
        gpu.mean_percent = std::nullopt;
      }
    }
  }
}

// Sampling can only miss use, so of two figures the larger is nearer the truth. Returns whether the summary has any.
bool add_summary(MonitoringSummary summary, const model::Job& job, MonitoredUse& use) {
  Int cpu_used_us = sum_over_nodes(summary, job, &NodeSummary::cpu_seconds).transform([](double seconds) {
    return bounded_whole(seconds * k_microseconds_per_second);
  });
  if (cpu_used_us && job.cpus && model::is_impossible_cpu_time(*cpu_used_us, *job.cpus, *job.run_seconds)) {
    cpu_used_us = std::nullopt;
  }
  const Int mem_peak_mib = mib_of_peak(sum_over_nodes(summary, job, &NodeSummary::peak_bytes));
  use.cpu_used_us = std::max(use.cpu_used_us, cpu_used_us);
  use.mem_peak_mib = std::max(use.mem_peak_mib, mem_peak_mib);
  if (job.gpus == 0) {
    return cpu_used_us || mem_peak_mib;
  }
  const Int gpu_mem_peak_mib = mib_of_peak(sum_over_gpus(summary, &GpuSummary::peak_bytes));
  const Int joules = sum_over_gpus(summary, &GpuSummary::joules).transform(bounded_whole);
  use.gpu_mem_peak_mib = std::max(use.gpu_mem_peak_mib, gpu_mem_peak_mib);
  if (joules > use.gpu_joules) {
    use.gpu_joules = joules;
    use.gpu_energy_share = energy_share_of(summary, job);
  }
  const std::optional<GpuMean> mean = gpu_mean_of(summary, job);
  if (mean && (!use.gpu_mean || mean->measured_seconds >= use.gpu_mean->measured_seconds)) {
    use.gpu_mean = mean;
    use.gpus_by_node = std::move(summary.nodes);
  }
  return cpu_used_us || mem_peak_mib || gpu_mem_peak_mib || joules || mean;
}

} // namespace

model::JobColumns monitoring_columns() {
  using model::Job;
  return {&Job::admin_comment, &Job::prometheus_summary, &Job::state,     &Job::start, &Job::end,  &Job::suspended,
          &Job::restarts,      &Job::run_seconds,        &Job::node_list, &Job::nodes, &Job::cpus, &Job::gpus};
}

bool has_summary(const model::Job& job) {
  return (job.prometheus_summary || job.admin_comment.value_or("").contains(model::k_jobstats_mark)) &&
         job.run_seconds > 0 && !model::is_open(job);
}

MonitoredUse monitored_use(const model::Job& job, const std::function<bool()>& may_use_mig) {
  MonitoredUse use;
  if (!has_summary(job)) {
    return use;
  }
  if (const std::string_view payload = model::jobstats_payload(job.admin_comment.value_or("")); !payload.empty()) {
    std::optional<MonitoringSummary> summary = model::decode_jobstats(payload);
    use.has_damaged_summary = !summary;
    if (summary && describes_attempt(*summary, job)) {
      drop_false_zeros(*summary, may_use_mig);
      use.is_from_jobstats = add_summary(std::move(*summary), job, use);
    }
  }
  if (job.prometheus_summary) {
    std::optional<MonitoringSummary> summary = model::parse_summary(std::string(*job.prometheus_summary));
    // A later source can correct the job's times, and the samples were then those of another time.
    if (summary && summary->start && job.start && std::abs(*summary->start - *job.start) <= k_minute &&
        has_length_of(*summary, job)) {
      use.is_from_prometheus = add_summary(std::move(*summary), job, use);
    }
  }
  return use;
}

} // namespace tresor::derive
