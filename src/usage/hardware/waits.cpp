#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/grouping.hpp"
#include "usage/hardware/durations.hpp"
#include "usage/hardware/reports.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tresor {
namespace {

enum Phase : uint8_t { held, queued, configuring, whole };

struct PhaseName {
  std::string_view key;
  std::string_view heading;
};

constexpr auto k_phases = std::to_array<PhaseName>(
    {{"held", "Held"}, {"queued", "Queued"}, {"configuring", "Configuring"}, {"wait", "In all"}});

struct Waits {
  std::array<Durations, k_phases.size()> seconds; // Of the jobs for which each phase is known.
  int64_t configured_jobs = 0;
  int64_t charged_seconds = 0;
  int64_t bounded_jobs = 0;

  // Slurm's start time comes after the CONFIGURING that it does not charge, and before that which it does.
  void add(const Job& job) {
    const int64_t before_start = std::max<int64_t>(*job.start - *job.submit, 0);
    const int64_t configured = std::max<int64_t>(job.configuring_seconds.value_or(0), 0);
    const int64_t uncharged = job.configuring_charged == 0 ? std::min(configured, before_start) : 0;
    if (job.eligible > 0) {
      const int64_t on_hold = std::clamp<int64_t>(*job.eligible - *job.submit, 0, before_start - uncharged);
      seconds[held].add(on_hold);
      seconds[queued].add(before_start - uncharged - on_hold);
    }
    if (job.configuring_seconds) {
      seconds[configuring].add(configured);
    }
    seconds[whole].add(before_start - uncharged + configured);
    configured_jobs += configured > 0 ? 1 : 0;
    charged_seconds += job.configuring_charged == 1 ? configured : 0;
    bounded_jobs += job.configuring_source == "snapshot-at-least" ? 1 : 0;
  }

  int64_t jobs() const { return seconds[whole].count(); }
  int64_t lacking(Phase phase) const { return jobs() - seconds.at(phase).count(); }
};

std::vector<Column> columns_of(const Grouping& grouping) {
  using enum ColumnType;
  std::vector<Column> columns = grouping.columns();
  columns.push_back({"jobs", "Jobs", count});
  for (const auto& [key, heading] : k_phases) {
    const bool json_only = key == "wait";
    columns.push_back({fmt::format("{}_median_seconds", key), fmt::format("{} median", heading), duration, json_only});
    columns.push_back({fmt::format("{}_p95_seconds", key), fmt::format("{} 95%", heading), duration, json_only});
    columns.push_back({fmt::format("{}_seconds", key), fmt::format("{} total", heading), duration, true});
  }
  columns.insert(columns.end(), {{"configuring_jobs", "Jobs configured", count, true},
                                 {"configuring_charged_seconds", "Of it charged", duration, true},
                                 {"configuring_unknown_jobs", "Configuring unknown", count, true}});
  return columns;
}

Row row_of(Row row, Waits& waits) {
  row.emplace_back(waits.jobs());
  for (Durations& seconds : waits.seconds) {
    if (seconds.count() == 0) {
      row.resize(row.size() + 3);
    } else {
      row.insert(row.end(), {seconds.percentile(50), seconds.percentile(95), seconds.total()});
    }
  }
  const bool is_known = waits.seconds[configuring].count() > 0;
  row.insert(row.end(), {is_known ? Value(waits.configured_jobs) : Value(),
                         is_known ? Value(waits.charged_seconds) : Value(), waits.lacking(configuring)});
  return row;
}

void add_notes(const std::map<Row, Waits>& groups, int64_t undated_jobs, TableSink& table) {
  int64_t without_configuring = 0;
  int64_t without_eligible = 0;
  int64_t bounded = 0;
  for (const auto& [key, waits] : groups) {
    without_configuring += waits.lacking(configuring);
    without_eligible += waits.lacking(held);
    bounded += waits.bounded_jobs;
  }
  if (without_configuring > 0) {
    table.note(fmt::format("The time that {} spent configuring is unknown, and any boot counts as queued; import "
                           "slurmctld.log, or run 'tresor sync --log FILE'.",
                           counted(without_configuring, "job")));
  }
  if (bounded > 0) {
    table.note(
        fmt::format("For {}, configuring counts only up to the last snapshot that saw it.", counted(bounded, "job")));
  }
  if (without_eligible > 0) {
    table.note(
        fmt::format("Held and queued cannot be told apart for {}; import sacct's output with the field Eligible.",
                    counted(without_eligible, "job")));
  }
  if (undated_jobs > 0) {
    table.note(fmt::format("Left out: {} without a submit or start time.", counted(undated_jobs, "job")));
  }
}

} // namespace

void report_waits(const Site& site, const Selection& selection, const std::vector<std::string>& by, TableSink& table) {
  const Grouping grouping(site, by);
  std::map<Row, Waits> groups;
  std::optional<Grouping::Keys> keys;
  int64_t undated_jobs = 0;
  for (const Scope& scope : resolve(site, selection)) {
    keys = grouping.keys(scope.cluster);
    JobQuery query{scope.filter, keys->columns()};
    query.filter.condition = all_of({scope.filter.condition, equals(&Job::started, int64_t{1})});
    query.columns.insert(query.columns.end(), {&Job::submit, &Job::eligible, &Job::start, &Job::configuring_seconds,
                                               &Job::configuring_charged, &Job::configuring_source});
    site.snapshot.scan(scope.cluster, query, [&](const Job& job, std::span<const Step> /*steps*/) {
      if (job.submit.value_or(0) == 0 || job.start.value_or(0) == 0) {
        ++undated_jobs;
      } else if (scope.window.contains(*job.start)) {
        groups[keys->key(job, job.start)].add(job);
      }
      return true;
    });
  }
  if (groups.empty() && undated_jobs > 0) {
    throw Error(
        "no job has both a submit and a start time; import sacct's output with the fields Submit, Eligible and Start");
  }

  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (auto& [key, waits] : groups) {
    rows.push_back(row_of(key, waits));
  }
  std::ranges::stable_sort(rows, [&](const Row& left, const Row& right) { return keys->precedes(left, right); });
  table.columns(columns_of(grouping));
  for (const Row& row : rows) {
    table.row(row);
  }
  add_notes(groups, undated_jobs, table);
  add_selection_notes(site, selection, table);
}

} // namespace tresor
