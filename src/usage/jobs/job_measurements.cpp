#include "usage/jobs/job_measurements.hpp"

#include "derive/measurements.hpp"
#include "slurm/hostlist.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// How far before the window to look for the resize that a record continues.
constexpr int64_t k_longest_run = 366 * k_day;

std::vector<std::string> node_names_of(const model::Job& job) {
  return slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
}

} // namespace

JobMeasurements::JobMeasurements(const store::Snapshot& snapshot, const Scope& scope)
    : m_snapshot(snapshot), m_cluster(scope.cluster),
      m_resized(snapshot, scope, {std::max(scope.window.from - k_longest_run, k_min_time), scope.window.to}) {}

model::JobColumns JobMeasurements::columns() {
  model::JobColumns columns{&model::Job::run_seconds,        &model::Job::cpu_used_us,      &model::Job::mem_peak_mib,
                            &model::Job::gpu_peak_percent,   &model::Job::gpu_mem_peak_mib, &model::Job::gpu_util_zero,
                            &model::Job::energy_used_joules, &model::Job::other_tres};
  columns.append_range(ResizedJobs::columns());
  columns.append_range(NodeOccupancy::columns());
  return columns;
}

const derive::Inventory& JobMeasurements::inventory() {
  return m_inventory ? *m_inventory : m_inventory.emplace(m_snapshot.facts(m_cluster));
}

// Finds when each node first showed GPU use. A job without dates counts as later than all dated jobs, so it is no
// evidence for them.
void JobMeasurements::read_measured_nodes() {
  std::map<std::string, Instant>& since = m_measured_since.emplace();
  const store::JobQuery query{
      .filter = {.condition = store::at_least(&model::Job::gpu_peak_percent, 1), .includes_hidden = true},
      .columns = {&model::Job::node_list, &model::Job::run_start}};
  m_snapshot.scan(m_cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
    for (const std::string& node : node_names_of(job)) {
      Instant& first = since.try_emplace(node, k_max_time).first->second;
      first = std::min(first, job.run_start.value_or(k_max_time - 1));
    }
    return true;
  });
}

// Slurm shows 0 also where nothing measures the GPUs, as on MIG instances or without AutoDetect.
bool JobMeasurements::had_measured_gpus(const model::Job& job) {
  if (!m_measured_since) {
    read_measured_nodes();
  }
  const bool has_types = job.other_tres.value_or("").contains("gres/gpu:");
  bool has_gpu_node = false;
  for (const std::string& node : node_names_of(job)) {
    const derive::Hardware* hardware = inventory().node(node, job.run_start.value_or(k_max_time));
    const auto since = m_measured_since->find(node);
    const bool is_measured = since != m_measured_since->end() && since->second < job.run_end.value_or(k_max_time);
    if (!is_measured && hardware != nullptr && hardware->gpus == 0) {
      continue;
    }
    const bool may_be_mig = !has_types && hardware != nullptr &&
                            std::ranges::any_of(hardware->gpu_types, derive::is_mig_type, &derive::GpuType::name);
    if (!is_measured || may_be_mig) {
      return false;
    }
    has_gpu_node = true;
  }
  return has_gpu_node;
}

const model::Job& JobMeasurements::completed(const model::Job& job, std::optional<model::Job>& copy) {
  if (job.gpu_util_zero != 1 && !m_resized.has_id_of(job)) {
    return job;
  }
  m_resized.share_measurements(copy.emplace(job));
  if (copy->gpu_util_zero == 1 && had_measured_gpus(job)) {
    copy->gpu_peak_percent = 0;
  }
  return *copy;
}

Int JobMeasurements::share_of_energy(const model::Job& job) {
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

} // namespace tresor::usage
