#include "base/text.hpp"
#include "doctor/examination.hpp"
#include "model/run.hpp"
#include "usage/quality/suspects.hpp"

#include <fmt/format.h>

namespace tresor::doctor {
namespace {

struct AffectedJobs {
  Impact impact;
  std::vector<std::string> labels;

  void add(const model::Job& job) {
    ++impact.jobs;
    impact.seconds += job.run_seconds.value_or(0);
    impact.cpu_seconds += job.run_seconds.value_or(0) * job.cpus.value_or(0);
    if (job.run_start) {
      impact.since = std::min(impact.since.value_or(*job.run_start), *job.run_start);
    }
    labels.push_back(model::job_label(job));
  }
};

void scan_jobs(const Examination& cluster, store::JobFilter filter,
               const std::function<void(const model::Job&)>& on_job) {
  store::JobQuery query{.filter = std::move(filter), .columns = model::job_label_columns()};
  query.columns.append_range(model::held_columns());
  query.columns.append_range(model::JobColumns{&model::Job::submit, &model::Job::cpus, &model::Job::node_list,
                                               &model::Job::tres_alloc, &model::Job::origin,
                                               &model::Job::time_limit_minutes, &model::Job::seen_by_controller});
  cluster.snapshot().scan(cluster.scope().cluster, query, [&](const model::Job& job, auto /*steps*/) {
    on_job(job);
    return true;
  });
}

Severity severity_of(const model::SuspectCause& cause) {
  return cause.part == model::SuspectPart::run_time || cause.part == model::SuspectPart::allocation ? Severity::error
                                                                                                    : Severity::warning;
}

void check_suspect_records(const Examination& cluster, Findings& findings) {
  store::JobFilter filter = cluster.scope().filter;
  filter.condition = store::all_of({store::is_set(&model::Job::suspect), filter.condition});
  std::map<std::string, AffectedJobs, std::less<>> by_cause;
  Arena arena;
  scan_jobs(cluster, filter, [&](const model::Job& job) {
    // The impact of a runaway is what Slurm has charged for it so far.
    by_cause[std::string(*job.suspect)].add(job.suspect == model::suspect::k_runaway ? model::with_slurm_run(job, arena)
                                                                                     : job);
  });
  for (const model::SuspectCause& cause : model::suspect_causes()) {
    const auto found = by_cause.find(cause.name);
    if (found == by_cause.end()) {
      continue;
    }
    const auto& [impact, labels] = found->second;
    std::vector<std::string> fix;
    for (const std::string_view line : split(cause.fix, '\n')) {
      fix.emplace_back(line);
    }
    fix.append_range(std::array{"# This lists all suspect records:", "tresor jobs --suspect"});
    findings.push_back(
        {.check = cause.name == model::suspect::k_runaway ? "runaway-jobs" : fmt::format("suspect-{}", cause.name),
         .severity = severity_of(cause),
         .evidence = fmt::format("The store has {} {}: {}. {}", counted(impact.jobs, "suspect job"), cause.problem,
                                 listed(labels), cause.counted),
         .fix = std::move(fix),
         .impact = impact});
  }
}

// Without a limit, nothing proves that the job is a runaway, so it counts in full.
bool has_run_for_a_year(const model::Job& job) {
  constexpr int64_t k_year = 366 * k_day;
  return job.origin >= model::origin::k_text && !job.seen_by_controller && job.run_seconds > k_year &&
         job.run_seconds > job.time_limit_minutes.value_or(0) * k_minute;
}

void check_open_jobs(const Examination& cluster, Findings& findings) {
  store::JobFilter filter = cluster.scope().filter;
  filter.only_unfinished = true;
  filter.condition = store::all_of({filter.condition, store::equals(&model::Job::state, "RUNNING"),
                                    store::is_set(&model::Job::run_start),
                                    store::negated(usage::is_suspect({model::SuspectPart::run_time}))});
  AffectedJobs endless;
  AffectedJobs left_open;
  scan_jobs(cluster, filter, [&](const model::Job& job) {
    if (has_run_for_a_year(job)) {
      endless.add(job);
    } else if (job.as_of && *job.as_of + k_day < cluster.scope().cluster.as_of) {
      left_open.add(job);
    }
  });
  if (endless.impact.jobs > 0) {
    findings.push_back(
        {.check = "endless-jobs",
         .severity = Severity::error,
         .evidence = fmt::format("The database has no end for {} that no time limit stops, after more than a year: {}. "
                                 "The usage grows every hour.",
                                 counted(endless.impact.jobs, "job"), listed(endless.labels)),
         .fix = {"# If this lists them, they are runaways. It offers to close them, which makes their usage zero:",
                 "sacctmgr show runawayjobs"},
         .impact = endless.impact});
  }
  if (left_open.impact.jobs > 0) {
    findings.push_back(
        {.check = "jobs-left-open",
         .severity = Severity::warning,
         .evidence = fmt::format("Later imports lack {} last seen running: {}. What they used since is not counted.",
                                 counted(left_open.impact.jobs, "job"), listed(left_open.labels)),
         .fix = {fmt::format("sacct -a -D -P -o ALL -S {} | tresor import -", cluster.date(*left_open.impact.since))},
         .impact = left_open.impact});
  }
}

// How many job numbers were given out in the window without the store having their jobs.
int64_t missing_numbers(const Examination& cluster, Window window) {
  const Int before =
      cluster.extreme({store::less_than(&model::Job::submit, window.from), {window.from - 7 * k_day, window.from}},
                      &model::Job::id, true);
  if (!before) {
    return 0;
  }
  const store::Condition is_later = store::at_least(&model::Job::id, *before + 1);
  const Int after = cluster.extreme(
      {store::all_of({is_later, store::at_least(&model::Job::submit, window.to)}), {window.to, window.to + 7 * k_day}},
      &model::Job::id, false);
  const store::JobFilter between{store::all_of({is_later, store::less_than(&model::Job::id, after.value_or(0))})};
  return after ? *after - *before - 1 - cluster.snapshot().count(cluster.scope().cluster, between) : 0;
}

// Finds days on which a busy cluster started no job. If job ids were used up in them, data is missing; otherwise it
// was an outage.
void check_gaps(const Examination& cluster, Findings& findings) {
  constexpr int64_t k_longest_period = k_day * 366 * 20;
  constexpr int64_t k_busy = 10; // Jobs a day.
  constexpr size_t k_most_gaps = 10;
  Window period = cluster.contents().period.clipped_to(cluster.scope().window);
  period.from = std::max(period.from, period.to - k_longest_period);
  std::vector<Instant> edges;
  for (Instant edge = period.from; edge <= period.to; edge += k_day) {
    edges.push_back(edge);
  }
  if (edges.size() < 4) {
    return;
  }
  std::vector<int64_t> arrivals(edges.size() - 1);
  cluster.snapshot().aggregate(cluster.scope().cluster, {}, {}, edges,
                               [&](const model::Job&, size_t day, const model::UsageTotals& totals) {
                                 if (day < arrivals.size()) {
                                   arrivals[day] += totals.arriving.all;
                                 }
                               });

  // An export begins with a few long jobs from before its window. The threshold keeps those from counting as busy.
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
      findings.push_back(
          {.check = "data-gap",
           .severity = Severity::warning,
           .evidence = fmt::format("The store has no job that started from {} to {}, and lacks {} given out then.",
                                   cluster.date(gap.from), cluster.date(gap.to), counted(missing, "job number")),
           .fix = {fmt::format("sacct -a -D -P -o ALL -S {} -E {} | tresor import -",
                               cluster.date(gap.from - 7 * k_day), cluster.date(gap.to + 7 * k_day))}});
    }
    first = end;
  }
}

void check_columns(const Examination& cluster, Findings& findings) {
  const store::Condition is_incomplete = store::any_of(
      {store::negated(store::is_set(&model::Job::cpus)), store::negated(store::is_set(&model::Job::run_start))});
  const auto impact = cluster.impact(store::all_of(
      {is_incomplete, store::negated(usage::is_suspect({model::SuspectPart::run_time, model::SuspectPart::allocation})),
       store::at_least(&model::Job::origin, model::origin::k_text)}));
  if (impact && impact->jobs > 0) {
    findings.push_back(
        {.check = "columns-missing",
         .severity = Severity::warning,
         .evidence = fmt::format(
             "The export of {} had no dates or no CPUs, so reports leave them out or count them as unknown.",
             counted(impact->jobs, "job")),
         .fix = {"# Export them again with every field, from their first day:",
                 fmt::format("sacct -a -D -P -o ALL -S {} | tresor import -",
                             impact->since ? cluster.date(*impact->since) : "1970-01-02")},
         .impact = impact});
  }
}

void check_sync(const Examination& cluster, Findings& findings) {
  const store::Cluster& stored = cluster.scope().cluster;
  if (const int64_t age = now() - std::max(stored.last_sync, stored.as_of); stored.last_sync > 0 && age > 2 * k_day) {
    findings.push_back({.check = "sync-stopped",
                        .severity = Severity::warning,
                        .evidence = fmt::format("The last sync was on {}, {} ago.", cluster.date(stored.last_sync),
                                                rough_duration(age)),
                        .fix = {"# Run tresor sync by hand to see why it fails, and check the timer that starts it."}});
  }
}

} // namespace

void check_records(const Examination& cluster, Findings& findings) {
  check_suspect_records(cluster, findings);
  check_open_jobs(cluster, findings);
  check_gaps(cluster, findings);
  check_columns(cluster, findings);
  check_sync(cluster, findings);
}

} // namespace tresor::doctor
