#include "usage/slurm_rules/replay.hpp"

#include "base/calendar.hpp"
#include "usage/quality/suspects.hpp"

#include <array>

namespace tresor::usage::slurm_rules {
namespace {

Instant hour_from(Instant moment, const Zone& zone) {
  return period_around(moment - 1, CalendarUnit::hour, zone).to;
}

} // namespace

Window finished_hours(const store::Cluster& cluster, Window window) {
  return window.clipped_to(
      {k_min_time, period_around(std::min(cluster.as_of, now()), CalendarUnit::hour, cluster.zone()).from});
}

store::Condition never_eligible() {
  return store::equals(&model::Job::eligible, 0);
}

Replay::Replay(const store::Snapshot& snapshot, const store::Cluster& cluster, Window asked, TresSet tres)
    : m_snapshot(snapshot), m_cluster(cluster), m_tres(std::move(tres)), m_events(facts().all<model::Event>()) {
  Instant first = snapshot.contents(cluster).period.from;
  for (const model::Event& event : m_events) {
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

void Replay::scan_irregular_jobs(model::JobColumns extra, const OnJob& on_job) const {
  std::vector<store::Condition> kinds{store::at_least(&model::Job::suspended, 1), store::is_set(&model::Job::run_gaps),
                                      store::equals(&model::Job::state, "SUSPENDED"),
                                      store::at_least(&model::Job::reservation_id, 1), never_eligible()};
  if (m_tres.find(TresSet::k_energy)) {
    kinds.push_back(store::at_least(&model::Job::energy_joules, 1));
  }
  extra.append_range(model::held_columns());
  extra.append_range(model::recorded_tres_columns());
  extra.append_range(model::JobColumns{&model::Job::eligible, &model::Job::reservation_id, &model::Job::energy_joules});
  const store::Condition is_irregular =
      store::all_of({store::any_of(std::move(kinds)), store::less_than(&model::Job::run_start, m_window.to)});
  const store::JobFilter filter{
      .condition = store::all_of(
          {store::any_of({is_irregular, is_suspect({model::SuspectPart::run_time, model::SuspectPart::dates})}),
           store::equals(&model::Job::started, 1)}),
      .alive = {m_window.from - 1, m_window.to}};
  // Unlike scan(), this reads all files at once, which pays where so few jobs are wanted.
  m_snapshot.scan_sorted(std::array{store::Snapshot::ClusterFilter{&m_cluster, filter}}, {.columns = std::move(extra)},
                         {}, std::nullopt, [&](const store::Cluster&, const model::Job& job, auto) {
                           on_job(job);
                           return true;
                         });
}

Amounts Replay::charged(const model::Job& job, Window span) const {
  Amounts amounts;
  add(amounts, m_tres.counts(job), model::held_span(job).clipped_to(span).seconds());
  amounts[TresSet::k_cpu] = job.cpus.value_or(0) * model::seconds_run(job, span);
  return amounts;
}

} // namespace tresor::usage::slurm_rules
