#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "model/wait.hpp"
#include "store/job_batch.hpp"
#include "usage/hardware/reports.hpp"
#include "usage/jobs/resized_jobs.hpp"
#include "usage/jobs/wait_phases.hpp"
#include "usage/reports/names.hpp"
#include "usage/statistics/distribution.hpp"
#include "usage/statistics/row_finder.hpp"

#include <algorithm>
#include <array>
#include <deque>

namespace tresor::usage {
namespace {

enum Phase : uint8_t { held, queued, configuring, whole };

struct PhaseName {
  std::string_view key;
  std::string_view heading;
};

constexpr auto k_phases = std::to_array<PhaseName>(
    {{"held", "Held"}, {"queued", "Queued"}, {"configuring", "Configuring"}, {"wait", "Wait"}});

struct Waits {
  std::array<Distribution, k_phases.size()> seconds; // Of the jobs for which each phase is known.
  Distribution of_started;
  int64_t pending_jobs = 0;
  Int longest_unstarted;
  int64_t configured_jobs = 0;
  int64_t charged_seconds = 0;

  void add(const model::Job& job) {
    const int64_t waited = std::max<int64_t>(*model::end_of_wait(job) - *job.submit, 0);
    if (const WaitPhases phases = wait_phases_of(job); phases.held_seconds) {
      seconds[held].add(*phases.held_seconds);
      seconds[queued].add(*phases.queued_seconds);
    }
    if (job.started == 1) {
      add_started(job, waited);
      return;
    }
    seconds[whole].add(waited);
    pending_jobs += model::is_finished(job.state, job.end) ? 0 : 1;
    longest_unstarted = std::max(longest_unstarted, Int(waited));
  }

  // Slurm's start time lies after a CONFIGURING phase that is not charged, and before one that is.
  void add_started(const model::Job& job, int64_t before_start) {
    const int64_t configured = std::max<int64_t>(job.configuring_seconds.value_or(0), 0);
    const int64_t uncharged = job.configuring_charged == 0 ? std::min(configured, before_start) : 0;
    if (job.configuring_seconds) {
      seconds[configuring].add(configured);
    }
    seconds[whole].add(before_start - uncharged + configured);
    of_started.add(before_start - uncharged + configured);
    configured_jobs += configured > 0 ? 1 : 0;
    charged_seconds += job.configuring_charged == 1 ? configured : 0;
  }

  void add(const Waits& other) {
    for (size_t phase = 0; phase < seconds.size(); ++phase) {
      seconds.at(phase).add(other.seconds.at(phase));
    }
    of_started.add(other.of_started);
    pending_jobs += other.pending_jobs;
    longest_unstarted = std::max(longest_unstarted, other.longest_unstarted);
    configured_jobs += other.configured_jobs;
    charged_seconds += other.charged_seconds;
  }

  int64_t jobs() const { return seconds[whole].count(); }
  int64_t unstarted_jobs() const { return jobs() - of_started.count(); }
  int64_t without_configuring() const { return of_started.count() - seconds[configuring].count(); }
};

// The numbers of jobs for the notes. A job counts once, though it may be in several rows.
struct WaitCounts {
  int64_t unstarted = 0;
  int64_t pending = 0;
  int64_t without_configuring = 0;
  int64_t without_eligible = 0;
  int64_t bounded = 0;
  int64_t undated = 0;

  void add(const model::Job& job) {
    const bool has_started = job.started == 1;
    unstarted += has_started ? 0 : 1;
    pending += has_started || model::is_finished(job.state, job.end) ? 0 : 1;
    without_configuring += has_started && !job.configuring_seconds ? 1 : 0;
    without_eligible += !job.eligible || (has_started && job.eligible == 0) ? 1 : 0;
    bounded += job.configuring_source == "snapshot-at-least" ? 1 : 0;
  }

  void add(const WaitCounts& other) {
    for (const auto count : {&WaitCounts::unstarted, &WaitCounts::pending, &WaitCounts::without_configuring,
                             &WaitCounts::without_eligible, &WaitCounts::bounded, &WaitCounts::undated}) {
      this->*count += other.*count;
    }
  }
};

std::vector<Column> columns_of(const Grouping& grouping, bool has_unstarted) {
  using enum ColumnType;
  std::vector<Column> columns = grouping.columns();
  columns.push_back({"jobs", "Jobs", count});
  columns.push_back({"unstarted_jobs", "Not started", count, !has_unstarted});
  for (const auto& [key, heading] : k_phases) {
    const bool json_only = key == "wait";
    columns.push_back({fmt::format("{}_median_seconds", key), fmt::format("{} median", heading), duration, json_only});
    columns.push_back({fmt::format("{}_p95_seconds", key), fmt::format("{} 95%", heading), duration, json_only});
    columns.push_back({fmt::format("{}_seconds", key), fmt::format("{} total", heading), duration, true});
  }
  columns.insert(columns.end(), {{"configuring_jobs", "Jobs configured", count, true},
                                 {"configuring_charged_seconds", "Of it charged", duration, true},
                                 {"configuring_unknown_jobs", "Configuring unknown", count, true},
                                 {"pending_jobs", "Still waiting", count, true},
                                 {"unstarted_longest_seconds", "Longest wait without a start", duration, true},
                                 {"started_wait_median_seconds", "Started jobs' median", duration, true},
                                 {"started_wait_p95_seconds", "Started jobs' 95%", duration, true}});
  return columns;
}

Row row_of(Row row, Waits& waits) {
  row.insert(row.end(), {waits.jobs(), waits.unstarted_jobs()});
  for (Distribution& seconds : waits.seconds) {
    if (seconds.count() == 0) {
      row.resize(row.size() + 3);
    } else {
      row.insert(row.end(), {seconds.percentile(50), seconds.percentile(95), seconds.total()});
    }
  }
  const bool is_known = waits.seconds[configuring].count() > 0;
  row.insert(row.end(),
             {is_known ? Value(waits.configured_jobs) : Value(), is_known ? Value(waits.charged_seconds) : Value(),
              waits.without_configuring(), waits.pending_jobs, value_of(waits.longest_unstarted)});
  for (const int64_t percent : {50, 95}) {
    row.push_back(waits.of_started.count() > 0 ? Value(waits.of_started.percentile(percent)) : Value());
  }
  return row;
}

void add_notes(const WaitCounts& counts, TableSink& table) {
  if (counts.pending > 0) {
    table.note(fmt::format("The figures include {} still waiting, up to when the data was taken.",
                           counted(counts.pending, "job")));
  }
  if (counts.unstarted > counts.pending) {
    table.note(fmt::format("The figures include {} that ended without starting, up to the end.",
                           counted(counts.unstarted - counts.pending, "job")));
  }
  if (counts.without_configuring > 0) {
    table.note(fmt::format("The time that {} spent configuring is unknown, and any boot counts as queued; import "
                           "slurmctld.log, or run 'tresor sync --log FILE'.",
                           counted(counts.without_configuring, "job")));
  }
  if (counts.bounded > 0) {
    table.note(fmt::format("For {}, configuring counts only up to the last snapshot that saw it.",
                           counted(counts.bounded, "job")));
  }
  if (counts.without_eligible > 0) {
    table.note(
        fmt::format("Held and queued cannot be told apart for {}; import sacct's output with the field Eligible.",
                    counted(counts.without_eligible, "job")));
  }
  if (counts.undated > 0) {
    table.note(fmt::format("Left out: {} without a submit or start time.", counted(counts.undated, "job")));
  }
}

// What one thread has added up.
struct WaitSums {
  std::vector<Waits> rows; // By their numbers in SharedRows.
  WaitCounts counts;

  Waits& row(size_t number) {
    if (number >= rows.size()) [[unlikely]] {
      rows.resize(number + 1);
    }
    return rows[number];
  }
};

// Takes the batches of one thread.
class WaitCollector {
public:
  // `resized` is null if no job continues an earlier record, or has an allocation that the rows divide.
  WaitCollector(const RowRules& rules, SharedRows& shared, Window window, const ResizedJobs* resized, WaitSums& sums)
      : m_finder(rules, shared), m_window(window), m_resized(resized), m_sums(sums) {}

  void operator()(store::JobBatch& batch) {
    if (batch.has_new_groups()) {
      m_sole_rows.clear();
    }
    const std::span<const uint32_t> groups = batch.groups();
    m_sole_rows.resize(std::max<size_t>(m_sole_rows.size(), std::ranges::max(groups) + 1));
    for (size_t place = 0; place < groups.size(); ++place) {
      add(batch.job(place), m_sole_rows[groups[place]]);
    }
  }

private:
  // The one row that the jobs of a group are in during a span.
  struct SoleRow {
    Window span{0, 0};
    uint32_t row = 0;
  };

  void add(const model::Job& job, SoleRow& known) {
    if (job.submit.value_or(0) == 0 || !model::end_of_wait(job)) {
      ++m_sums.counts.undated;
      return;
    }
    const Instant moment = job.started == 1 ? *job.start : *job.submit;
    if (known.span.contains(moment)) {
      m_sums.row(known.row).add(job);
      m_sums.counts.add(job);
    } else if (m_window.contains(moment) && (m_resized == nullptr || !m_resized->continues_earlier_record(job))) {
      m_finder.select(job);
      const Placement& placement = m_finder.at(moment);
      for (const Placement::Part& part : placement.parts) {
        m_sums.row(part.row).add(job);
      }
      if (!placement.parts.empty()) {
        m_sums.counts.add(job);
      }
      if (m_resized == nullptr && placement.parts.size() == 1) {
        known = {.span = placement.span.clipped_to(m_window), .row = placement.parts.front().row};
      }
    }
  }

  RowFinder m_finder;
  Window m_window;
  const ResizedJobs* m_resized;
  WaitSums& m_sums;
  std::vector<SoleRow> m_sole_rows; // By group.
};

void add_waits(const Site& site, const Scope& scope, const RowRules& rules, SharedRows& shared,
               std::span<WaitSums> sums) {
  using model::Job;
  const ResizedJobs resized(site.snapshot, scope, scope.window);
  const auto scan = [&](const store::Condition& kind, const model::JobColumns& columns, bool is_simple) {
    store::JobQuery query{.filter = scope.filter, .columns = columns};
    query.filter.condition = store::all_of(
        {kind, scope.filter.condition, store::negated(store::is_in(&Job::suspect, model::causes_of_unknown_waits()))});
    query.columns.emplace_back(&Job::configuring_source);
    std::deque<WaitCollector> collectors;
    std::vector<store::Snapshot::OnBatch> readers;
    for (WaitSums& of_thread : sums) {
      readers.emplace_back(
          std::ref(collectors.emplace_back(rules, shared, scope.window, is_simple ? nullptr : &resized, of_thread)));
    }
    site.snapshot.scan_in_parallel(scope.cluster, query, rules.columns(), readers);
  };

  // Nearly all jobs are simple, and need less than half of the columns.
  const store::Condition is_simple =
      store::all_of({store::equals(&Job::started, int64_t{1}), store::negated(resized.may_continue_earlier_record()),
                     store::negated(rules.keys.splitter().may_divide_allocation())});
  scan(is_simple, started_wait_phase_columns(), true);
  model::JobColumns columns = wait_phase_columns();
  columns.append_range(ResizedJobs::columns());
  columns.append_range(model::allocation_columns()); // The shares of a job depend on its size.
  scan(store::negated(is_simple), columns, false);
}

} // namespace

void report_waits(const Site& site, const Selection& selection, const std::vector<std::string>& by, TableSink& table) {
  const Grouping grouping(site, by);
  std::optional<Grouping::Keys> keys;
  SharedRows shared;
  std::vector<WaitSums> sums(worker_threads());
  for (const Scope& scope : resolve(site, selection)) {
    keys = grouping.keys(scope);
    add_waits(site, scope, {.keys = *keys, .zone = scope.cluster.zone(), .unit = grouping.unit()}, shared, sums);
  }
  WaitCounts counts;
  for (const WaitSums& of_thread : sums) {
    counts.add(of_thread.counts);
  }
  const bool has_rows = shared.rows.size() > 0;
  if (!has_rows && counts.undated > 0) {
    throw Error(
        "no job has both a submit and a start time; import sacct's output with the fields Submit, Eligible and Start");
  }

  table.columns(columns_of(grouping, counts.unstarted > 0));
  for (const size_t row : has_rows ? shared.rows.in_order(*keys) : std::vector<size_t>()) {
    Waits waits = std::move(sums.front().row(row));
    for (WaitSums& of_thread : std::span(sums).subspan(1)) {
      waits.add(std::exchange(of_thread.row(row), {}));
    }
    table.row(row_of(shared.rows.key(row), waits));
  }
  add_notes(counts, table);
  note_unknown_names(site, selection, has_rows, table);
  add_selection_notes(site, selection, table);
}

} // namespace tresor::usage
