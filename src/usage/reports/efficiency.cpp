#include "usage/reports/efficiency.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/jobs/job_measurements.hpp"
#include "usage/quality/suspects.hpp"
#include "usage/query/grouping.hpp"
#include "usage/query/logins.hpp"
#include "usage/reports/row_sorter.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tresor::usage {
namespace {

using Resource = EfficiencyQuestion::Resource;
using Wide = __int128_t;

// The allocation and use of one resource, in count × seconds, over the jobs in which it was measured.
struct ResourceUse {
  int64_t jobs = 0;
  Wide allocated = 0;
  Wide used_millionths = 0;
  Wide wasted_millionths = 0;

  void add(const ResourceUse& other) {
    jobs += other.jobs;
    allocated += other.allocated;
    used_millionths += other.used_millionths;
    wasted_millionths += other.wasted_millionths;
  }
};

constexpr int64_t k_million = 1'000'000;

struct EfficiencySums {
  int64_t jobs = 0;
  int64_t gpu_jobs = 0;
  int64_t jobs_with_whole_node_energy = 0;
  std::array<ResourceUse, 3> resources;
  Int gpu_mem_peak_mib;
  std::optional<Wide> energy_joules;

  const ResourceUse& of(Resource resource) const { return resources.at(static_cast<size_t>(resource)); }

  void add(const EfficiencySums& other) {
    jobs += other.jobs;
    gpu_jobs += other.gpu_jobs;
    jobs_with_whole_node_energy += other.jobs_with_whole_node_energy;
    for (size_t index = 0; index < resources.size(); ++index) {
      resources.at(index).add(other.resources.at(index));
    }
    gpu_mem_peak_mib = std::max(gpu_mem_peak_mib, other.gpu_mem_peak_mib);
    if (other.energy_joules) {
      energy_joules = energy_joules.value_or(0) + *other.energy_joules;
    }
  }
};

// A job that uses more than it was given does not make up for another's waste.
ResourceUse resource_use_of(int64_t part, int64_t whole, int64_t seconds, const std::optional<Wide>& used_millionths) {
  if (!used_millionths || part <= 0) {
    return {};
  }
  const Wide allocated = Wide{part} * seconds;
  const Wide used = part == whole ? *used_millionths : *used_millionths / whole * part;
  return {1, allocated, used, std::max<Wide>(allocated * k_million - used, 0)};
}

// A job with its measurements completed.
struct MeasuredJob {
  const model::Job& job;
  Int own_joules; // Nothing where the energy of its nodes cannot be shared out.

  // The moment that decides the job's period and its dated values.
  Int last_second() const { return job.run_end ? Int(*job.run_end - 1) : Int(); }
};

// Each part of a job is taken to have been as busy as the whole. A peak counts as if it had lasted the whole run.
EfficiencySums sums_of(const MeasuredJob& measured, const model::Allocation& part) {
  const model::Job& job = measured.job;
  const model::Allocation whole = model::allocation_of(job);
  const int64_t seconds = *job.run_seconds;
  const auto times = [](const Int& figure, Wide factor) {
    return figure ? std::optional(*figure * factor) : std::nullopt;
  };
  EfficiencySums sums{.jobs = 1, .gpu_jobs = part.gpus > 0 ? 1 : 0};
  sums.resources = {
      resource_use_of(part.cpus, whole.cpus, seconds, times(job.cpu_used_us, 1)),
      resource_use_of(part.mem_mib, whole.mem_mib, seconds, times(job.mem_peak_mib, Wide{seconds} * k_million)),
      resource_use_of(part.gpus, whole.gpus, seconds, times(job.gpu_peak_percent, Wide{seconds} * k_million / 100)),
  };
  sums.gpu_mem_peak_mib = part.gpus > 0 ? job.gpu_mem_peak_mib : Int();
  if (job.energy_used_joules) {
    const Wide joules = measured.own_joules.value_or(*job.energy_used_joules);
    sums.energy_joules = whole.cpus > 0 ? joules * part.cpus / whole.cpus : joules;
    sums.jobs_with_whole_node_energy = measured.own_joules ? 0 : 1;
  }
  return sums;
}

Value checked_int64(Wide number) {
  if (number > INT64_MAX) {
    throw Error("A total is too large to count. Some job has an impossible measurement; narrow the selection.");
  }
  return static_cast<int64_t>(number);
}

void add_figures(const EfficiencySums& sums, Row& row) {
  for (const ResourceUse& use : sums.resources) {
    if (use.jobs == 0) {
      row.resize(row.size() + 4);
      continue;
    }
    const auto rounded = [](Wide millionths) { return checked_int64((millionths + k_million / 2) / k_million); };
    const double share = static_cast<double>(use.used_millionths) / static_cast<double>(use.allocated * k_million);
    row.insert(row.end(),
               {checked_int64(use.allocated), rounded(use.used_millionths), share, rounded(use.wasted_millionths)});
  }
  row.push_back(value_of(sums.gpu_mem_peak_mib));
  row.push_back(sums.energy_joules ? checked_int64(*sums.energy_joules) : Value());
}

// Tables leave out the columns for which no job has a measurement.
std::vector<Column> figure_columns(const EfficiencySums& total) {
  using enum ColumnType;
  const bool has_no_gpus = total.of(Resource::gpu).jobs == 0;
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
      {"gpu_peak_efficiency", "GPU peak", ratio, has_no_gpus},
      {"gpu_seconds_wasted", "Wasted GPU", usage, has_no_gpus},
      {"gpu_mem_peak_mib", "GPU memory peak", mib, !total.gpu_mem_peak_mib},
      {"energy_joules", "Joules", count, !total.energy_joules},
  };
}

// The rank of a row. Rows without a measurement come last.
Wide waste_of(const EfficiencySums& sums, Resource resource) {
  return sums.of(resource).jobs > 0 ? sums.of(resource).wasted_millionths : -1;
}

void scan_measured(const Site& site, const Scope& scope, model::JobColumns columns,
                   const std::function<void(const MeasuredJob&)>& on_job) {
  columns.append_range(model::allocation_columns());
  columns.append_range(JobMeasurements::columns());
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  store::JobQuery query{scope.filter, std::move(columns)};
  std::vector<store::Condition> parts{scope.filter.condition, store::at_least(&model::Job::run_seconds, 1)};
  if (!scope.window.is_everything()) {
    parts.push_back(store::less_than(&model::Job::run_end, scope.window.to + 1));
  }
  query.filter.condition = store::all_of(std::move(parts));
  JobMeasurements measurements(site.snapshot, scope);
  std::optional<model::Job> completed;
  site.snapshot.scan(scope.cluster, query, [&](const model::Job& stored, auto /*steps*/) {
    const model::Job& job = measurements.completed(stored, completed);
    on_job({.job = job, .own_joules = measurements.share_of_energy(job)});
    return true;
  });
}

void add_notes(const EfficiencySums& total, TableSink& table) {
  if (total.jobs_with_whole_node_energy > 0) {
    table.note(fmt::format("The energy of {} is that of whole nodes, which other jobs may have shared. To share it "
                           "out, import them with NodeList, Start and End.",
                           counted(total.jobs_with_whole_node_energy, "job")));
  }
  const int64_t unmeasured = total.jobs - total.of(Resource::cpu).jobs;
  if (total.jobs > 0 && unmeasured == total.jobs && total.of(Resource::mem).jobs == 0) {
    table.note("No job has measurements. Import the database, or sacct without -X and with TotalCPU, NTasks and "
               "TRESUsageInTot. If they are empty there too, tresor doctor says why.");
    return;
  }
  if (unmeasured > 0) {
    table.note(fmt::format("CPU figures leave out {}: still running, or not measured.", counted(unmeasured, "job")));
  }
  if (const int64_t left_out = total.jobs - total.of(Resource::mem).jobs; left_out > 0 && left_out != unmeasured) {
    table.note(
        fmt::format("Memory figures leave out {} without a known peak or allocation.", counted(left_out, "job")));
  }
  if (total.of(Resource::gpu).jobs > 0) {
    table.note("Memory and GPU figures are peaks, not means over time, so the true waste is larger.");
  } else if (total.of(Resource::mem).jobs > 0) {
    table.note("Memory figures are peaks, not means over time, so the true waste is larger.");
  }
  if (const int64_t left_out = total.gpu_jobs - total.of(Resource::gpu).jobs; left_out > 0) {
    table.note(fmt::format("GPU use is unknown for {}. Slurm records it from 23.02 on, with AutoDetect=nvml or rsmi.",
                           counted(left_out, "GPU job")));
  }
}

void report_groups(const Site& site, const EfficiencyQuestion& question, TableSink& table) {
  const Grouping grouping(site, question.by);
  std::map<Row, EfficiencySums> groups;
  std::optional<Grouping::Keys> keys;
  EfficiencySums total;
  for (const Scope& scope : resolve(site, question.selection)) {
    keys.emplace(grouping.keys(scope));
    scan_measured(site, scope, keys->columns(), [&](const MeasuredJob& measured) {
      std::optional<model::Allocation> selected;
      keys->each_part(measured.job, model::allocation_of(measured.job), measured.last_second(),
                      [&](Row key, const model::Allocation& part) {
                        groups[std::move(key)].add(sums_of(measured, part));
                        (selected ? *selected : selected.emplace()).add(part);
                      });
      if (selected) {
        total.add(sums_of(measured, *selected));
      }
    });
  }

  std::vector<std::pair<Row, EfficiencySums>> ranked(groups.begin(), groups.end());
  std::ranges::sort(ranked, [&](const auto& left, const auto& right) {
    const Wide more = waste_of(left.second, question.rank_by) - waste_of(right.second, question.rank_by);
    return more != 0 && !grouping.unit() ? more > 0 : keys->precedes(left.first, right.first);
  });
  if (question.limit && *question.limit < std::ssize(ranked)) {
    table.note(fmt::format("These are {} of {}; the total is of all.", with_commas(*question.limit),
                           counted(std::ssize(ranked), "row")));
    ranked.resize(static_cast<size_t>(*question.limit));
  }

  std::vector<Column> columns = grouping.columns();
  columns.push_back({"jobs", "Jobs", ColumnType::count});
  for (const std::string_view name : {"cpu", "mem", "gpu"}) {
    columns.push_back({fmt::format("{}_measured_jobs", name),
                       fmt::format("Jobs with measured {}", model::find_allocated_resource(name)->noun),
                       ColumnType::count, true});
  }
  columns.append_range(figure_columns(total));
  table.columns(columns);
  const auto completed = [](Row row, const EfficiencySums& sums) {
    row.emplace_back(sums.jobs);
    for (const ResourceUse& use : sums.resources) {
      row.emplace_back(use.jobs);
    }
    add_figures(sums, row);
    return row;
  };
  for (const auto& [key, sums] : ranked) {
    table.row(completed(key, sums));
  }
  if (groups.size() > 1) {
    table.totals(completed(Row(grouping.columns().size()), total));
  }
  add_notes(total, table);
}

// The waste is a 128-bit number, so its sort key has two cells.
Row ranking_key(Wide waste) {
  return {static_cast<int64_t>(waste >> 63), static_cast<int64_t>(waste & INT64_MAX)};
}

void report_each_job(const Site& site, const EfficiencyQuestion& question, TableSink& table) {
  model::JobColumns wanted = model::job_label_columns();
  wanted.insert(wanted.end(), {&model::Job::user, &model::Job::uid, &model::Job::account, &model::Job::partition,
                               &model::Job::state});

  RowSorter ranking({true, true}, question.limit);
  EfficiencySums total;
  for (const Scope& scope : resolve(site, question.selection)) {
    const Logins logins(site.snapshot.facts(scope.cluster));
    const Grouping::Keys keys = Grouping(site, {}).keys(scope);
    model::JobColumns columns = wanted;
    columns.append_range(keys.columns());
    scan_measured(site, scope, columns, [&](const MeasuredJob& measured) {
      const model::Job& job = measured.job;
      const std::optional<model::Allocation> selected = keys.selected_part(job, measured.last_second());
      if (!selected) {
        return;
      }
      const EfficiencySums sums = sums_of(measured, *selected);
      total.add(sums);
      Row key = ranking_key(waste_of(sums, question.rank_by));
      if (!ranking.accepts(key)) {
        return;
      }
      Row row = {model::job_label(job),   scope.cluster.name,    value_of(logins.of(job)),  value_of(job.account),
                 value_of(job.partition), value_of(job.state),   *job.run_seconds,          value_of(job.cpus),
                 value_of(job.gpus),      value_of(job.mem_mib), value_of(job.mem_peak_mib)};
      add_figures(sums, row);
      ranking.add(key, {&row, 1});
    });
  }

  using enum ColumnType;
  std::vector<Column> columns{{"job_id", "Job", text},
                              {"cluster", "Cluster", text, site.snapshot.clusters().size() == 1},
                              {"user", "User", text},
                              {"account", "Account", text, true},
                              {"partition", "Partition", text, true},
                              {"state", "State", text, true},
                              {"elapsed_seconds", "Elapsed", duration},
                              {"cpus", "CPUs", count},
                              {"gpus", "GPUs", count, true},
                              {"mem_mib", "Memory", mib, true},
                              {"mem_peak_mib", "Peak memory", mib, true}};
  Row totals(columns.size());
  columns.append_range(figure_columns(total));
  table.columns(columns);
  ranking.read([&](std::span<const Row> rows) { table.row(rows.front()); });
  if (total.jobs > 1) {
    add_figures(total, totals);
    table.totals(totals);
  }
  if (question.limit && total.jobs > *question.limit) {
    table.note(fmt::format("Shown are {} of {}; the total is of all.", with_commas(*question.limit),
                           counted(total.jobs, "job")));
  }
  add_notes(total, table);
}

} // namespace

void report_efficiency(const Site& site, const EfficiencyQuestion& question, TableSink& table) {
  (question.by.empty() ? report_each_job : report_groups)(site, question, table);
  add_suspect_measurement_note(site, resolve(site, question.selection), table);
  add_selection_notes(site, question.selection, table);
}

} // namespace tresor::usage
