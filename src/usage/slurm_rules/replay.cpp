#include "usage/slurm_rules/replay.hpp"

#include "base/calendar.hpp"
#include "usage/quality/suspects.hpp"

#include <array>

namespace tresor::slurm_rules {
namespace {

Instant hour_from(Instant moment, const Zone& zone) {
  return period_around(moment - 1, CalendarUnit::hour, zone).to;
}

} // namespace

Window finished_hours(const Cluster& cluster, Window window) {
  return window.clipped_to(
      {k_min_time, period_around(std::min(cluster.as_of, now()), CalendarUnit::hour, cluster.zone()).from});
}

Condition never_eligible() {
  return equals(&Job::eligible, 0);
}

Replay::Replay(const Snapshot& snapshot, const Cluster& cluster, Window asked, TresSet tres)
    : m_snapshot(snapshot), m_cluster(cluster), m_tres(std::move(tres)), m_events(facts().all<Event>()) {
  Instant first = snapshot.contents(cluster).period.from;
  for (const Event& event : m_events) {
    first = std::min(first == 0 ? k_max_time : first, event.start.value_or(first));
  }
  asked = asked.clipped_to({first - k_day, cluster.as_of + k_day});
  m_window = {hour_from(asked.from, cluster.zone()), hour_from(std::max(asked.from, asked.to), cluster.zone())};
  // A clock change by half an hour would leave a part of an hour.
  m_window.to -= m_window.seconds() % k_hour;
}

Window Replay::hour(size_t index) const {
  const Instant from = m_window.from + (static_cast<int64_t>(index) * k_hour);
  return {from, from + k_hour};
}

void Replay::scan_irregular_jobs(JobColumns extra, const OnJob& on_job) const {
  std::vector<Condition> kinds{at_least(&Job::suspended, 1), is_set(&Job::run_gaps), equals(&Job::state, "SUSPENDED"),
                               at_least(&Job::reservation_id, 1), never_eligible()};
  if (m_tres.find(TresSet::k_energy)) {
    kinds.push_back(at_least(&Job::energy_joules, 1));
  }
  extra.append_range(held_columns());
  extra.append_range(recorded_tres_columns());
  extra.append_range(JobColumns{&Job::eligible, &Job::reservation_id, &Job::energy_joules});
  const Condition is_irregular = all_of({any_of(std::move(kinds)), less_than(&Job::run_start, m_window.to)});
  const JobFilter filter{.condition =
                             all_of({any_of({is_irregular, is_suspect({SuspectPart::run_time, SuspectPart::dates})}),
                                     equals(&Job::started, 1)}),
                         .alive = {m_window.from - 1, m_window.to}};
  // Unlike scan(), this reads all files at once, which pays where so few jobs are wanted.
  m_snapshot.scan_sorted(std::array{Snapshot::ClusterFilter{&m_cluster, filter}}, {.columns = std::move(extra)}, {},
                         std::nullopt, [&](const Cluster&, const Job& job, auto) {
                           on_job(job);
                           return true;
                         });
}

Amounts Replay::charged(const Job& job, Window span) const {
  Amounts amounts;
  add(amounts, m_tres.counts(job), held_span(job).clipped_to(span).seconds());
  amounts[TresSet::k_cpu] = job.cpus.value_or(0) * seconds_run(job, span);
  return amounts;
}

} // namespace tresor::slurm_rules
