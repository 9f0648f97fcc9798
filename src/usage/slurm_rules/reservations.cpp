#include "usage/slurm_rules/reservations.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/node_state.hpp"

namespace tresor::slurm_rules {

bool is_node_outage(const Event& event) {
  return !event.node.value_or("").empty() && (event.state.value_or(0) & slurm::node_state::k_maintenance) == 0;
}

std::vector<std::string> sorted_nodes(std::string_view list) {
  std::vector<std::string> nodes = slurm::expand_hostlist(list).value_or(std::vector<std::string>());
  std::ranges::sort(nodes);
  return nodes;
}

std::vector<HourlyReservation> hourly_reservations(const Replay& replay) {
  std::vector<HourlyReservation> found;
  for (const Reservation& reservation : replay.facts().all<Reservation>()) {
    const Window span = reservation.counted_span();
    if (span.clipped_to(replay.window()).seconds() == 0) {
      continue;
    }
    HourlyReservation& hourly =
        found.emplace_back(reservation, span, replay.tres().counts(reservation.tres.value_or("")),
                           sorted_nodes(reservation.node_list.value_or("")));
    replay.for_each_hour(
        span, [&](size_t hour, Window part) { add(hourly.hours[hour].reserved, hourly.counts, part.seconds()); });
    for (const Event& event : replay.events()) {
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

std::vector<ReservationUse> reservation_use(const Snapshot& snapshot, const Cluster& cluster, Window window,
                                            const TresSet& tres) {
  std::vector<ReservationUse> uses;
  std::multimap<int64_t, size_t> by_id;
  Window all{k_max_time, k_min_time};
  std::vector<Reservation> reservations = snapshot.facts(cluster).all<Reservation>();
  std::ranges::sort(reservations, {}, [](const Reservation& one) { return std::pair(one.start, one.id); });
  for (const Reservation& reservation : reservations) {
    const Window span = span_of(reservation.start, reservation.end);
    if (span.from < window.to && span.to >= window.from) {
      by_id.emplace(reservation.id.value_or(0), uses.size());
      uses.emplace_back(reservation, tres.counts(reservation.tres.value_or("")), Amounts(tres.size()));
      all = {std::min(all.from, span.from), std::max(all.to, span.to)};
    }
  }
  if (uses.empty()) {
    return uses;
  }
  JobColumns columns = recorded_tres_columns();
  columns.append_range(held_columns());
  columns.emplace_back(&Job::reservation_id);
  const JobFilter filter{.condition = all_of({at_least(&Job::reservation_id, 1), negated(never_eligible())}),
                         .alive = all};
  snapshot.scan(cluster, {.filter = filter, .columns = columns}, [&](const Job& stored, auto) {
    Arena arena;
    const Job job = with_slurm_run(stored, arena);
    for (auto [match, last] = by_id.equal_range(job.reservation_id.value_or(0)); match != last; ++match) {
      ReservationUse& use = uses[match->second];
      add(use.allocated, tres.counts(job),
          held_span(job).clipped_to(span_of(use.reservation.start, use.reservation.end)).seconds());
    }
    return true;
  });
  return uses;
}

} // namespace tresor::slurm_rules
