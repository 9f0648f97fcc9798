#include "usage/efficiency/efficiency_sums.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/run.hpp"

#include <algorithm>
#include <cmath>

namespace tresor::usage {
namespace {

using Wide = EfficiencySums::Wide;

constexpr int64_t k_million = 1'000'000;

Value checked_int64(Wide number) {
  if (number > INT64_MAX) {
    throw Error("A total is too large to count. Some job has an impossible measurement; narrow the selection.");
  }
  return static_cast<int64_t>(number);
}

Value checked_int64(const std::optional<Wide>& number) {
  return number ? checked_int64(*number) : Value();
}

Value from_millionths(Wide millionths) {
  return checked_int64((millionths + k_million / 2) / k_million);
}

std::optional<Wide> scaled_by(const Int& figure, Wide factor) {
  return figure ? std::optional(*figure * factor) : std::nullopt;
}

template <typename Number>
void add_if_known(std::optional<Number>& sum, const std::optional<Number>& more) {
  if (more) {
    sum = sum.value_or(0) + *more;
  }
}

} // namespace

void scan_measured(const Site& site, const Scope& scope, model::JobColumns columns,
                   const std::function<void(const MeasuredJob&)>& on_job) {
  columns.append_range(model::allocation_columns());
  columns.append_range(JobMeasurements::columns());
  columns.emplace_back(&model::Job::time_limit_minutes);
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  store::JobQuery query{scope.filter, std::move(columns)};
  std::vector<store::Condition> parts{scope.filter.condition, store::at_least(&model::Job::run_seconds, 1)};
  if (!scope.window.is_everything()) {
    parts.push_back(store::less_than(&model::Job::run_end, scope.window.to + 1));
  }
  query.filter.condition = store::all_of(std::move(parts));
  JobMeasurements measurements(site.snapshot, scope);
  site.snapshot.scan(scope.cluster, query, [&](const model::Job& job, auto /*steps*/) {
    const MeasuredUse use = measurements.of(job);
    on_job({.job = job, .use = use, .own_node_joules = measurements.share_of_energy(job, use.node_joules)});
    return true;
  });
}

// A job that uses more than it was given does not make up for another's waste.
EfficiencySums::ResourceUse EfficiencySums::ResourceUse::of(int64_t part, int64_t whole, int64_t seconds,
                                                            const std::optional<Wide>& used_millionths) {
  if (!used_millionths || part <= 0) {
    return {};
  }
  const Wide allocated = Wide{part} * seconds;
  const Wide used = part == whole ? *used_millionths : *used_millionths / whole * part;
  return {.jobs = 1,
          .allocated = allocated,
          .used_millionths = used,
          .wasted_millionths = std::max<Wide>(allocated * k_million - used, 0)};
}

void EfficiencySums::ResourceUse::add(const ResourceUse& other) {
  jobs += other.jobs;
  allocated += other.allocated;
  used_millionths += other.used_millionths;
  wasted_millionths += other.wasted_millionths;
}

Value EfficiencySums::ResourceUse::allocated_seconds() const {
  return jobs > 0 ? checked_int64(allocated) : Value();
}

Value EfficiencySums::ResourceUse::used_seconds() const {
  return jobs > 0 ? from_millionths(used_millionths) : Value();
}

Value EfficiencySums::ResourceUse::wasted_seconds() const {
  return jobs > 0 ? from_millionths(wasted_millionths) : Value();
}

Value EfficiencySums::ResourceUse::efficiency() const {
  return allocated > 0 ? Value(static_cast<double>(used_millionths) / static_cast<double>(allocated * k_million))
                       : Value();
}

Value EfficiencySums::ResourceUse::share_of(Wide all_seconds) const {
  return all_seconds > 0 ? Value(static_cast<double>(allocated) / static_cast<double>(all_seconds)) : Value();
}

EfficiencySums::EfficiencySums(const MeasuredJob& measured, const model::Allocation& part)
    : m_jobs(1), m_damaged_summaries(measured.use.has_damaged_summary ? 1 : 0), m_sources(measured.use.sources) {
  const model::Job& job = measured.job;
  const model::Allocation whole = model::allocation_of(job);
  const int64_t seconds = *job.run_seconds;
  const Wide millionths = Wide{seconds} * k_million;
  m_all_cpu_seconds = Wide{part.cpus} * seconds;
  m_cpu = ResourceUse::of(part.cpus, whole.cpus, seconds, scaled_by(measured.use.cpu_used_us, 1));
  m_mem = ResourceUse::of(part.mem_mib, whole.mem_mib, seconds, scaled_by(measured.use.mem_peak_mib, millionths));
  if (job.time_limit_minutes > 0 && !model::is_open(job)) {
    m_time_limit = {.jobs = 1, .allocated = Wide{*job.time_limit_minutes} * k_minute, .used_millionths = millionths};
  }
  set_gpus(measured, part);
  set_energy(measured, part);
}

void EfficiencySums::set_gpus(const MeasuredJob& measured, const model::Allocation& part) {
  const MeasuredUse& use = measured.use;
  const model::Allocation whole = model::allocation_of(measured.job);
  m_gpu_mem_peak_mib = part.gpus > 0 || whole.gpus == 0 ? use.gpu_mem_peak_mib : Int();
  if (part.gpus == 0 && (whole.gpus > 0 || !use.gpu_mean)) {
    return;
  }
  const int64_t seconds = *measured.job.run_seconds;
  const double fraction = fraction_of_gpus(part, whole);
  m_gpu = m_gpu_peak =
      ResourceUse::of(part.gpus, whole.gpus, seconds, scaled_by(use.gpu_peak_percent, Wide{seconds} * k_million / 100));
  if (use.gpu_mean) {
    const Wide allocated = std::llround(use.gpu_mean->measured_seconds * fraction);
    const auto used =
        static_cast<Wide>(std::round(static_cast<double>(allocated * k_million) * use.gpu_mean->fraction()));
    m_gpu = m_gpu_mean = {
        .jobs = 1, .allocated = allocated, .used_millionths = used, .wasted_millionths = allocated * k_million - used};
  }
  m_gpu_jobs = 1;
  m_all_gpu_seconds = std::max(Wide{part.gpus} * seconds, m_gpu_mean.allocated);
  m_gpu.allocated = m_gpu.jobs > 0 ? m_all_gpu_seconds : 0;
  m_gpus_unused = use.gpus_unused.transform([&](int64_t gpus) { return static_cast<double>(gpus) * fraction; });
}

// A node's energy may include that of its GPUs, so the two are never added.
void EfficiencySums::set_energy(const MeasuredJob& measured, const model::Allocation& part) {
  const model::Allocation whole = model::allocation_of(measured.job);
  if (measured.use.gpu_joules) {
    m_gpu_joules = std::llround(static_cast<double>(*measured.use.gpu_joules) * fraction_of_gpus(part, whole));
    m_jobs_with_gaps_in_gpu_energy = measured.use.has_gaps_in_gpu_energy() ? 1 : 0;
  }
  if (measured.use.node_joules) {
    const Wide joules = measured.own_node_joules.value_or(*measured.use.node_joules);
    m_joules = whole.cpus > 0 ? joules * part.cpus / whole.cpus : joules;
    m_jobs_with_whole_node_energy = measured.own_node_joules ? 0 : 1;
  } else if (m_gpu_joules) {
    m_joules = m_gpu_joules;
    m_jobs_with_only_gpu_energy = 1;
  }
}

void EfficiencySums::add(const EfficiencySums& other) {
  m_jobs += other.m_jobs;
  m_gpu_jobs += other.m_gpu_jobs;
  m_jobs_with_whole_node_energy += other.m_jobs_with_whole_node_energy;
  m_jobs_with_only_gpu_energy += other.m_jobs_with_only_gpu_energy;
  m_jobs_with_gaps_in_gpu_energy += other.m_jobs_with_gaps_in_gpu_energy;
  m_damaged_summaries += other.m_damaged_summaries;
  m_all_cpu_seconds += other.m_all_cpu_seconds;
  m_all_gpu_seconds += other.m_all_gpu_seconds;
  m_cpu.add(other.m_cpu);
  m_mem.add(other.m_mem);
  m_gpu_peak.add(other.m_gpu_peak);
  m_gpu_mean.add(other.m_gpu_mean);
  m_gpu.add(other.m_gpu);
  m_time_limit.add(other.m_time_limit);
  add_if_known(m_gpus_unused, other.m_gpus_unused);
  m_gpu_mem_peak_mib = std::max(m_gpu_mem_peak_mib, other.m_gpu_mem_peak_mib);
  add_if_known(m_joules, other.m_joules);
  add_if_known(m_gpu_joules, other.m_gpu_joules);
  m_sources |= other.m_sources;
}

const EfficiencySums::ResourceUse& EfficiencySums::use_of(EfficiencyQuestion::Resource resource) const {
  if (resource == EfficiencyQuestion::Resource::cpu) {
    return m_cpu;
  }
  return resource == EfficiencyQuestion::Resource::mem ? m_mem : m_gpu;
}

Wide EfficiencySums::waste(EfficiencyQuestion::Resource resource) const {
  return use_of(resource).jobs > 0 ? use_of(resource).wasted_millionths : -1;
}

std::vector<Column> EfficiencySums::figure_columns() const {
  using enum ColumnType;
  const bool has_no_mean = m_gpu_mean.jobs == 0;
  return {
      {"cpu_seconds", "CPU", usage},
      {"cpu_seconds_used", "CPU used", usage, true},
      {"cpu_efficiency", "CPU use", ratio},
      {"cpu_seconds_wasted", "Wasted CPU", usage},
      {"mem_mib_seconds", "Memory", mib_usage, true},
      {"mem_mib_seconds_at_peak", "Memory at peak", mib_usage, true},
      {"mem_peak_efficiency", "Memory peak", ratio},
      {"mem_mib_seconds_wasted", "Wasted memory", mib_usage},
      {"gpu_seconds", "GPU", usage, true},
      {"gpu_seconds_at_peak", "GPU at peak", usage, true},
      {"gpu_peak_efficiency", "GPU peak", ratio, m_gpu_peak.jobs == 0},
      {"gpu_seconds_wasted", "Wasted GPU", usage, m_gpu.jobs == 0},
      {.key = "gpu_mem_peak_mib",
       .heading = "GPU memory peak",
       .type = mib,
       .json_only = !m_gpu_mem_peak_mib || !has_no_mean,
       .is_statistic = true},
      {"energy_joules", "Joules", count, !m_joules},
      {"gpu_mean_efficiency", "GPU mean", ratio, has_no_mean},
      {"gpu_measured_share", "GPU hours measured", ratio, has_no_mean},
      {"gpus_unused", "Unused GPUs", count, !m_gpus_unused},
      {"gpu_seconds_used", "GPU used", usage, true},
      {"gpu_seconds_measured", "GPU with a mean", usage, true},
      {"gpu_energy_joules", "GPU joules", count, true},
      {"cpu_measured_share", "CPU hours measured", ratio, true},
      {"time_limit_efficiency", "Time limit used", ratio, m_time_limit.jobs == 0},
      {"measurement_source", "Measured by", text, m_sources <= measurement_source::k_slurm},
  };
}

void EfficiencySums::add_figures(Row& row) const {
  for (const ResourceUse* use : {&m_cpu, &m_mem}) {
    row.insert(row.end(), {use->allocated_seconds(), use->used_seconds(), use->efficiency(), use->wasted_seconds()});
  }
  row.insert(row.end(), {m_gpu.allocated_seconds(), m_gpu_peak.used_seconds(), m_gpu_peak.efficiency(),
                         m_gpu.wasted_seconds(), value_of(m_gpu_mem_peak_mib), checked_int64(m_joules)});
  row.insert(row.end(), {m_gpu_mean.efficiency(), m_gpu_mean.share_of(m_all_gpu_seconds),
                         m_gpus_unused ? Value(int64_t{std::llround(*m_gpus_unused)}) : Value(),
                         m_gpu_mean.used_seconds(), m_gpu_mean.allocated_seconds(), checked_int64(m_gpu_joules)});
  row.insert(row.end(), {m_cpu.share_of(m_all_cpu_seconds), m_time_limit.efficiency(), source_names(m_sources)});
}

void EfficiencySums::add_gpu_notes(TableSink& table) const {
  const int64_t only_peak = m_gpu.jobs - m_gpu_mean.jobs;
  if (only_peak > 0 && m_gpu_mean.jobs == 0) {
    table.note("Memory and GPU figures are peaks, not means over time, so the true waste is larger.");
  } else if (m_mem.jobs > 0) {
    table.note("Memory figures are peaks, not means over time, so the true waste is larger.");
  }
  if (only_peak > 0 && m_gpu_mean.jobs > 0) {
    table.note(fmt::format("The GPU mean leaves out {} with only a peak, whose true waste is larger than shown.",
                           counted(only_peak, "job")));
  }
  if (const int64_t left_out = m_gpu_jobs - m_gpu.jobs; left_out > 0) {
    table.note(fmt::format("GPU use is unknown for {}. Jobstats or 'tresor sync --prometheus' gives the mean, and "
                           "Slurm from 23.02 the peak.",
                           counted(left_out, "GPU job")));
  }
}

void EfficiencySums::add_notes(TableSink& table) const {
  if (m_damaged_summaries > 0) {
    table.note(damaged_summary_note(m_damaged_summaries));
  }
  if (m_jobs_with_whole_node_energy > 0) {
    table.note(whole_node_energy_note(m_jobs_with_whole_node_energy));
  }
  if (m_jobs_with_only_gpu_energy > 0) {
    table.note(gpu_energy_note(m_jobs_with_only_gpu_energy));
  }
  if (m_jobs_with_gaps_in_gpu_energy > 0) {
    table.note(gpu_energy_gaps_note(m_jobs_with_gaps_in_gpu_energy));
  }
  const int64_t unmeasured = m_jobs - m_cpu.jobs;
  if (m_jobs > 0 && unmeasured == m_jobs && m_mem.jobs == 0 && m_gpu.jobs == 0) {
    table.note("No job has measurements. Import the database, or sacct without -X and with TotalCPU, NTasks and "
               "TRESUsageInTot. If they are empty there too, tresor doctor says why.");
    return;
  }
  if (unmeasured > 0) {
    table.note(fmt::format("CPU figures leave out {}: still running, or not measured.", counted(unmeasured, "job")));
  }
  if (const int64_t left_out = m_jobs - m_mem.jobs; left_out > 0 && left_out != unmeasured) {
    table.note(
        fmt::format("Memory figures leave out {} without a known peak or allocation.", counted(left_out, "job")));
  }
  add_gpu_notes(table);
}

} // namespace tresor::usage
