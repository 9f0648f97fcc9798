#include "usage/jobs/job_measurements.hpp"

#include "derive/measurements.hpp"
#include "slurm/hostlist.hpp"

#include <algorithm>

namespace tresor {
namespace {

// How far before the window to look for the resize that a record continues.
constexpr int64_t k_longest_run = 366 * k_day;

std::vector<std::string> node_names_of(const Job& job) {
  return slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
}

} // namespace

JobMeasurements::JobMeasurements(const Snapshot& snapshot, const Scope& scope)
    : m_snapshot(snapshot), m_cluster(scope.cluster),
      m_resized(snapshot, scope, {std::max(scope.window.from - k_longest_run, k_min_time), scope.window.to}) {}

JobColumns JobMeasurements::columns() {
  JobColumns columns{&Job::run_seconds,      &Job::cpu_used_us,   &Job::mem_peak_mib,       &Job::gpu_peak_percent,
                     &Job::gpu_mem_peak_mib, &Job::gpu_util_zero, &Job::energy_used_joules, &Job::other_tres};
  columns.append_range(ResizedJobs::columns());
  columns.append_range(NodeOccupancy::columns());
  return columns;
}

const Inventory& JobMeasurements::inventory() {
  return m_inventory ? *m_inventory : m_inventory.emplace(m_snapshot.facts(m_cluster));
}

// Finds when each node first showed GPU use. A job without dates counts as later than all dated jobs, so it is no
// evidence for them.
void JobMeasurements::read_measured_nodes() {
  std::map<std::string, Instant>& since = m_measured_since.emplace();
  const JobQuery query{.filter = {.condition = at_least(&Job::gpu_peak_percent, 1), .includes_hidden = true},
                       .columns = {&Job::node_list, &Job::run_start}};
  m_snapshot.scan(m_cluster, query, [&](const Job& job, std::span<const Step> /*steps*/) {
    for (const std::string& node : node_names_of(job)) {
      Instant& first = since.try_emplace(node, k_max_time).first->second;
      first = std::min(first, job.run_start.value_or(k_max_time - 1));
    }
    return true;
  });
}

// Slurm shows 0 also where nothing measures the GPUs, as on MIG instances or without AutoDetect.
bool JobMeasurements::had_measured_gpus(const Job& job) {
  if (!m_measured_since) {
    read_measured_nodes();
  }
  const bool has_types = job.other_tres.value_or("").contains("gres/gpu:");
  bool has_gpu_node = false;
  for (const std::string& node : node_names_of(job)) {
    const Hardware* hardware = inventory().node(node, job.run_start.value_or(k_max_time));
    const auto since = m_measured_since->find(node);
    const bool is_measured = since != m_measured_since->end() && since->second < job.run_end.value_or(k_max_time);
    if (!is_measured && hardware != nullptr && hardware->gpus == 0) {
      continue;
    }
    const bool may_be_mig =
        !has_types && hardware != nullptr && std::ranges::any_of(hardware->gpu_types, is_mig_type, &GpuType::name);
    if (!is_measured || may_be_mig) {
      return false;
    }
    has_gpu_node = true;
  }
  return has_gpu_node;
}

const Job& JobMeasurements::completed(const Job& job, std::optional<Job>& copy) {
  if (job.gpu_util_zero != 1 && !m_resized.has_id_of(job)) {
    return job;
  }
  m_resized.share_measurements(copy.emplace(job));
  if (copy->gpu_util_zero == 1 && had_measured_gpus(job)) {
    copy->gpu_peak_percent = 0;
  }
  return *copy;
}

Int JobMeasurements::share_of_energy(const Job& job) {
  if (!job.energy_used_joules || job.cpus.value_or(0) == 0 || !job.run_seconds) {
    return std::nullopt;
  }
  if (!m_occupancy) {
    m_occupancy.emplace(m_snapshot, m_cluster, inventory());
  }
  const __int128_t own = __int128_t{*job.cpus} * *job.run_seconds;
  return m_occupancy->cpu_seconds_on_nodes_of(job).transform([&](int64_t all) {
    return all <= own ? *job.energy_used_joules : static_cast<int64_t>((*job.energy_used_joules * own + all / 2) / all);
  });
}

} // namespace tresor
