#include "usage/slurm_rules/reservations.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/node_state.hpp"

namespace tresor::usage::slurm_rules {

bool is_node_outage(const model::Event& event) {
  return !event.node.value_or("").empty() && (event.state.value_or(0) & slurm::node_state::k_maintenance) == 0;
}

std::vector<std::string> sorted_nodes(std::string_view list) {
  std::vector<std::string> nodes = slurm::expand_hostlist(list).value_or(std::vector<std::string>());
  std::ranges::sort(nodes);
  return nodes;
}

std::vector<HourlyReservation> hourly_reservations(const Replay& replay) {
  std::vector<HourlyReservation> found;
  for (const model::Reservation& reservation : replay.facts().all<model::Reservation>()) {
    const Window span = reservation.counted_span();
    if (span.clipped_to(replay.window()).seconds() == 0) {
      continue;
    }
    HourlyReservation& hourly =
        found.emplace_back(reservation, span, replay.tres().counts(reservation.tres.value_or("")),
                           sorted_nodes(reservation.node_list.value_or("")));
    replay.for_each_hour(
        span, [&](size_t hour, Window part) { add(hourly.hours[hour].reserved, hourly.counts, part.seconds()); });
    for (const model::Event& event : replay.events()) {
      const Window down = event.span().clipped_to(span);
      if (down.seconds() == 0 || !is_node_outage(event) || !hourly.holds(event.node)) {
        continue;
      }
      const Amounts lost = replay.tres().counts(event.tres.value_or(""));
      replay.for_each_hour(down, [&](size_t hour, Window part) {
        Amounts& reserved = hourly.hours[hour].reserved;
        for (size_t i = 0; i < lost.size(); ++i) {
          reserved[i] = std::max<int64_t>(reserved[i] - (lost[i] * part.seconds()), 0);
        }
      });
    }
  }
  return found;
}

std::vector<ReservationUse> reservation_use(const store::Snapshot& snapshot, const store::Cluster& cluster,
                                            Window window, const TresSet& tres) {
  std::vector<ReservationUse> uses;
  std::multimap<int64_t, size_t> by_id;
  Window all{k_max_time, k_min_time};
  std::vector<model::Reservation> reservations = snapshot.facts(cluster).all<model::Reservation>();
  std::ranges::sort(reservations, {}, [](const model::Reservation& one) { return std::pair(one.start, one.id); });
  for (const model::Reservation& reservation : reservations) {
    const Window span = model::span_of(reservation.start, reservation.end);
    if (span.from < window.to && span.to >= window.from) {
      by_id.emplace(reservation.id.value_or(0), uses.size());
      uses.emplace_back(reservation, tres.counts(reservation.tres.value_or("")), Amounts(tres.size()));
      all = {std::min(all.from, span.from), std::max(all.to, span.to)};
    }
  }
  if (uses.empty()) {
    return uses;
  }
  model::JobColumns columns = model::recorded_tres_columns();
  columns.append_range(model::held_columns());
  columns.emplace_back(&model::Job::reservation_id);
  const store::JobFilter filter{
      .condition = store::all_of({store::at_least(&model::Job::reservation_id, 1), store::negated(never_eligible())}),
      .alive = all};
  snapshot.scan(cluster, {.filter = filter, .columns = columns}, [&](const model::Job& stored, auto) {
    Arena arena;
    const model::Job job = model::with_slurm_run(stored, arena);
    for (auto [match, last] = by_id.equal_range(job.reservation_id.value_or(0)); match != last; ++match) {
      ReservationUse& use = uses[match->second];
      add(use.allocated, tres.counts(job),
          model::held_span(job).clipped_to(model::span_of(use.reservation.start, use.reservation.end)).seconds());
    }
    return true;
  });
  return uses;
}

} // namespace tresor::usage::slurm_rules
