#include "usage/jobs/job_measurements.hpp"

#include "derive/measurements.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/tres.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::usage {
namespace {

// How far before the window to look for the resize that a record continues.
constexpr int64_t k_longest_run = 366 * k_day;

std::vector<std::string> node_names_of(const model::Job& job) {
  return slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>());
}

} // namespace

bool MeasuredUse::has_gaps_in_gpu_energy() const {
  constexpr double k_least_whole_share = 0.99;
  return gpu_joules && gpu_energy_share < k_least_whole_share;
}

Value source_names(unsigned sources) {
  std::string names;
  for (const auto& [source, name] :
       {std::pair(measurement_source::k_slurm, "slurm"), std::pair(measurement_source::k_jobstats, "jobstats"),
        std::pair(measurement_source::k_prometheus, "prometheus")}) {
    if ((sources & source) != 0) {
      names.append(names.empty() ? "" : ",").append(name);
    }
  }
  return names.empty() ? Value() : names;
}

std::string damaged_summary_note(int64_t jobs) {
  return fmt::format("The Jobstats summary of {} is cut, damaged or too large, and is not used. "
                     "'tresor jobs --fields job_id,jobstats' shows which.",
                     counted(jobs, "job"));
}

std::string whole_node_energy_note(int64_t jobs) {
  return fmt::format("The energy of {} is that of whole nodes, which other jobs may have shared. To share it out, "
                     "import them with NodeList, Start and End.",
                     counted(jobs, "job"));
}

std::string gpu_energy_note(int64_t jobs) {
  return fmt::format("The energy of {} is that of the GPUs alone, since Slurm measured none for the nodes.",
                     counted(jobs, "job"));
}

std::string gpu_energy_gaps_note(int64_t jobs) {
  return fmt::format("The GPU energy of {} is a lower bound, since the samples have gaps. "
                     "'tresor jobs --fields job_id,gpu_energy_share' shows how much was measured.",
                     counted(jobs, "job"));
}

double fraction_of_gpus(const model::Allocation& part, const model::Allocation& whole) {
  if (whole.gpus > 0) {
    return static_cast<double>(part.gpus) / static_cast<double>(whole.gpus);
  }
  return whole.cpus > 0 ? static_cast<double>(part.cpus) / static_cast<double>(whole.cpus) : 1;
}

JobMeasurements::JobMeasurements(const store::Snapshot& snapshot, const Scope& scope)
    : m_snapshot(snapshot), m_cluster(scope.cluster),
      m_resized(snapshot, scope, {std::max(scope.window.from - k_longest_run, k_min_time), scope.window.to}) {}

model::JobColumns JobMeasurements::columns() {
  model::JobColumns columns{&model::Job::run_seconds,        &model::Job::cpu_used_us,      &model::Job::mem_peak_mib,
                            &model::Job::gpu_peak_percent,   &model::Job::gpu_mem_peak_mib, &model::Job::gpu_util_zero,
                            &model::Job::energy_used_joules, &model::Job::other_tres};
  columns.append_range(ResizedJobs::columns());
  columns.append_range(NodeOccupancy::columns());
  columns.append_range(derive::monitoring_columns());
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
  bool has_gpu_node = false;
  for (const std::string& node : node_names_of(job)) {
    const derive::Hardware* hardware = inventory().node(node, job.run_start.value_or(k_max_time));
    const auto since = m_measured_since->find(node);
    const bool is_measured = since != m_measured_since->end() && since->second < job.run_end.value_or(k_max_time);
    if (!is_measured && hardware != nullptr && hardware->gpus == 0) {
      continue;
    }
    if (!is_measured) {
      return false;
    }
    has_gpu_node = true;
  }
  return has_gpu_node && !may_use_mig(job, inventory());
}

bool may_use_mig(const model::Job& job, const derive::Inventory& inventory) {
  if (job.other_tres.value_or("").contains(slurm::k_typed_gpu_prefix)) {
    return derive::has_mig_instances(job);
  }
  const auto has_mig = [](const derive::Hardware* hardware) {
    return hardware != nullptr && std::ranges::any_of(hardware->gpu_types, derive::is_mig_type, &derive::GpuType::name);
  };
  return std::ranges::any_of(inventory.nodes_of(job.node_list.value_or(""), job.run_start.value_or(k_max_time)),
                             has_mig);
}

MeasuredUse JobMeasurements::measured_by_slurm(const model::Job& job) {
  std::optional<model::Job> part;
  if (m_resized.has_id_of(job)) {
    m_resized.share_measurements(part.emplace(job));
  }
  const model::Job& record = part ? *part : job;
  MeasuredUse use{.cpu_used_us = record.cpu_used_us,
                  .mem_peak_mib = record.mem_peak_mib,
                  .gpu_peak_percent = record.gpu_util_zero == 1 && had_measured_gpus(job) ? 0 : record.gpu_peak_percent,
                  .gpu_mem_peak_mib = record.gpu_mem_peak_mib,
                  .node_joules = record.energy_used_joules};
  if (use.cpu_used_us || use.mem_peak_mib || use.gpu_peak_percent || use.gpu_mem_peak_mib || use.node_joules) {
    use.sources = measurement_source::k_slurm;
  }
  use.gpus_unused = use.gpu_peak_percent == 0 ? job.gpus : Int();
  return use;
}

const derive::MonitoredUse& JobMeasurements::monitored(const model::Job& job) {
  model::write_key(m_scratch_key, job, m_monitoring_columns);
  m_scratch_key += job.other_tres.value_or("");
  if (m_scratch_key != m_monitored_key) {
    m_monitored = derive::monitored_use(job, [&] { return may_use_mig(job, inventory()); });
    m_monitored_key.swap(m_scratch_key);
  }
  return m_monitored;
}

// Each source can only miss use, so of two figures the larger is nearer the truth.
MeasuredUse JobMeasurements::of(const model::Job& job) {
  MeasuredUse use = measured_by_slurm(job);
  if (!derive::has_summary(job)) {
    return use;
  }
  const derive::MonitoredUse& more = monitored(job);
  use.cpu_used_us = std::max(use.cpu_used_us, more.cpu_used_us);
  use.mem_peak_mib = std::max(use.mem_peak_mib, more.mem_peak_mib);
  use.gpu_mem_peak_mib = std::max(use.gpu_mem_peak_mib, more.gpu_mem_peak_mib);
  use.gpu_mean = more.gpu_mean;
  use.gpus_unused = more.gpu_mean ? more.gpu_mean->unused_gpus : use.gpus_unused;
  use.gpu_joules = more.gpu_joules;
  use.gpu_energy_share = more.gpu_energy_share;
  use.sources |= more.is_from_jobstats ? measurement_source::k_jobstats : 0;
  use.sources |= more.is_from_prometheus ? measurement_source::k_prometheus : 0;
  use.has_damaged_summary = more.has_damaged_summary;
  return use;
}

Int JobMeasurements::share_of_energy(const model::Job& job, const Int& node_joules) {
  if (!node_joules || job.cpus.value_or(0) == 0 || !job.run_seconds) {
    return std::nullopt;
  }
  if (!m_occupancy) {
    m_occupancy.emplace(m_snapshot, m_cluster, inventory());
  }
  const __int128_t own = __int128_t{*job.cpus} * *job.run_seconds;
  return m_occupancy->cpu_seconds_on_nodes_of(job).transform([&](int64_t all) {
    return all <= own ? *node_joules : static_cast<int64_t>((*node_joules * own + all / 2) / all);
  });
}

} // namespace tresor::usage
