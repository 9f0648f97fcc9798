#include "base/text.hpp"
#include "doctor/examination.hpp"
#include "slurm/values.hpp"

#include <fmt/format.h>

namespace tresor {
namespace {

struct Suspects {
  Impact impact;
  std::vector<std::string> labels;

  void add(const Job& job) {
    ++impact.jobs;
    impact.seconds += *job.run_seconds;
    impact.cpu_seconds += *job.run_seconds * job.cpus.value_or(0);
    impact.since = std::min(impact.since.value_or(*job.run_start), *job.run_start);
    labels.push_back(job_label(job));
  }
};

// The longest that Slurm would let a job run, with room for a slow end.
int64_t longest_run(const Examination& cluster, const Job& job) {
  constexpr int64_t k_without_limit = 366 * k_day;
  const Configuration* partition = cluster.inventory().partition(job.partition.value_or(""), k_forever);
  const auto minutes_in = [](const Configuration* place, std::string_view key) {
    return place != nullptr ? slurm::parse_time_limit(place->keys.get(key).value_or("")) : Int();
  };
  const Int limit =
      job.time_limit_minutes == k_partition_limit ? minutes_in(partition, "MaxTime") : job.time_limit_minutes;
  Int overtime = minutes_in(partition, "OverTimeLimit");
  if (!overtime && cluster.configuration() != nullptr) {
    const std::string setting = cluster.setting("OverTimeLimit"); // scontrol prints "0 min".
    overtime = slurm::parse_time_limit(split_once(setting, ' ').first).value_or(0);
  }
  if (limit.value_or(0) <= 0 || overtime == k_unlimited) {
    return std::max(k_without_limit, limit.value_or(0) * k_minute + k_day);
  }
  return *limit * k_minute + (overtime ? *overtime * k_minute + k_hour : k_day);
}

void check_open_jobs(const Examination& cluster, Findings& findings) {
  JobQuery query{cluster.scope().filter, job_label_columns()};
  query.filter.only_unfinished = true;
  query.filter.condition = all_of({query.filter.condition, equals(&Job::state, "RUNNING"), is_set(&Job::run_start)});
  query.columns.insert(query.columns.end(), {&Job::partition, &Job::time_limit_minutes, &Job::run_start,
                                             &Job::run_seconds, &Job::cpus, &Job::origin, &Job::as_of});
  Suspects runaway;
  Suspects forgotten;
  cluster.snapshot().scan(cluster.scope().cluster, query, [&](const Job& job, auto /*steps*/) {
    if (job.origin >= origin::k_text && job.run_seconds > longest_run(cluster, job)) {
      runaway.add(job);
    } else if (job.as_of && *job.as_of + k_day < cluster.scope().cluster.as_of) {
      forgotten.add(job);
    }
    return true;
  });
  if (runaway.impact.jobs > 0) {
    findings.push_back(
        {"runaway-jobs",
         Severity::error,
         fmt::format("The database has no end for {} far past any time limit: {}. The usage grows every hour.",
                     counted(runaway.impact.jobs, "job"), listed(runaway.labels)),
         {"# This lists them and offers to close them, which makes their usage zero:", "sacctmgr show runawayjobs"},
         false,
         runaway.impact});
  }
  if (forgotten.impact.jobs > 0) {
    findings.push_back(
        {"jobs-left-open",
         Severity::warning,
         fmt::format("Later imports lack {} last seen running: {}. What they used since is not counted.",
                     counted(forgotten.impact.jobs, "job"), listed(forgotten.labels)),
         {fmt::format("sacct -a -D -P -o ALL -S {} | tresor import -", cluster.date(*forgotten.impact.since))},
         false,
         forgotten.impact});
  }
}

// How many job numbers were given out in the window without the store having their jobs.
int64_t missing_numbers(const Examination& cluster, Window window) {
  const Int before =
      cluster.extreme({less_than(&Job::submit, window.from), {window.from - 7 * k_day, window.from}}, &Job::id, true);
  if (!before) {
    return 0;
  }
  const Condition is_later = at_least(&Job::id, *before + 1);
  const Int after = cluster.extreme(
      {all_of({is_later, at_least(&Job::submit, window.to)}), {window.to, window.to + 7 * k_day}}, &Job::id, false);
  const JobFilter between{all_of({is_later, less_than(&Job::id, after.value_or(0))})};
  return after ? *after - *before - 1 - cluster.snapshot().count(cluster.scope().cluster, between) : 0;
}

// Days on which a busy cluster started nothing are an outage, unless its job numbers ran on.
void check_gaps(const Examination& cluster, Findings& findings) {
  constexpr int64_t k_longest_look = k_day * 366 * 20;
  constexpr int64_t k_busy = 10; // Jobs a day.
  constexpr size_t k_most_gaps = 10;
  Window period = cluster.holdings().period.clipped_to(cluster.scope().window);
  period.from = std::max(period.from, period.to - k_longest_look);
  std::vector<Instant> edges;
  for (Instant edge = period.from; edge <= period.to; edge += k_day) {
    edges.push_back(edge);
  }
  if (edges.size() < 4) {
    return;
  }
  std::vector<int64_t> arrivals(edges.size() - 1);
  cluster.snapshot().tally(cluster.scope().cluster, {}, {}, edges, [&](const Job&, size_t day, const Tally& tally) {
    if (day < arrivals.size()) {
      arrivals[day] += tally.arriving.all;
    }
  });

  // The long jobs that an export starts with are too few to pass for a busy week.
  const auto busiest = [&](size_t from, size_t to) {
    return *std::max_element(arrivals.begin() + static_cast<ptrdiff_t>(from),
                             arrivals.begin() + static_cast<ptrdiff_t>(to));
  };
  const int64_t busy = std::max(k_busy, busiest(0, arrivals.size()) / 50);
  size_t reported = 0;
  for (size_t first = 1; first < arrivals.size() && reported < k_most_gaps; ++first) {
    size_t end = first;
    while (end < arrivals.size() && arrivals[end] == 0) {
      ++end;
    }
    const Window gap{edges[first], edges[end]};
    const bool is_amid_work = end > first && end < arrivals.size() &&
                              busiest(first - std::min<size_t>(first, 7), first) >= busy &&
                              busiest(end, std::min(end + 14, arrivals.size())) >= busy;
    if (const int64_t missing = is_amid_work ? missing_numbers(cluster, gap) : 0; missing >= busy) {
      ++reported;
      findings.push_back({"data-gap",
                          Severity::warning,
                          fmt::format("The store has no job that started from {} to {}, and lacks {} given out then.",
                                      cluster.date(gap.from), cluster.date(gap.to), counted(missing, "job number")),
                          {fmt::format("sacct -a -D -P -o ALL -S {} -E {} | tresor import -",
                                       cluster.date(gap.from - 7 * k_day), cluster.date(gap.to + 7 * k_day))}});
    }
    first = end;
  }
}

void check_columns(const Examination& cluster, Findings& findings) {
  const Condition is_incomplete = any_of({negated(is_set(&Job::cpus)), negated(is_set(&Job::run_start))});
  const auto impact = cluster.impact(all_of({is_incomplete, at_least(&Job::origin, origin::k_text)}));
  if (impact && impact->jobs > 0) {
    findings.push_back(
        {"columns-missing",
         Severity::warning,
         fmt::format("The export of {} had no dates or no CPUs, so reports leave them out or count them as unknown.",
                     counted(impact->jobs, "job")),
         {"# Export them again with every field, from their first day:",
          fmt::format("sacct -a -D -P -o ALL -S {} | tresor import -",
                      impact->since ? cluster.date(*impact->since) : "1970-01-02")},
         false,
         impact});
  }
}

void check_sync(const Examination& cluster, Findings& findings) {
  const Cluster& stored = cluster.scope().cluster;
  if (const int64_t age = now() - std::max(stored.last_sync, stored.as_of); stored.last_sync > 0 && age > 2 * k_day) {
    findings.push_back(
        {"sync-stopped",
         Severity::warning,
         fmt::format("The last sync was on {}, {} ago.", cluster.date(stored.last_sync), rough_duration(age)),
         {"# Run tresor sync by hand to see why it fails, and check the timer that starts it."}});
  }
}

} // namespace

void check_records(const Examination& cluster, Findings& findings) {
  check_open_jobs(cluster, findings);
  check_gaps(cluster, findings);
  check_columns(cluster, findings);
  check_sync(cluster, findings);
}

} // namespace tresor
