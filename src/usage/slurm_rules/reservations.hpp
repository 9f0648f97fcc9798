#pragma once

#include "usage/slurm_rules/replay.hpp"

#include <map>
#include <string>
#include <vector>

namespace tresor::usage::slurm_rules {

// slurmdbd disregards the events of nodes in maintenance.
bool is_node_outage(const model::Event& event);

// One row of slurmdbd's reservations, with its figures for each hour of a replay.
struct HourlyReservation {
  struct Hour {
    Amounts reserved;    // Without the nodes that were down.
    Amounts job_seconds; // The sum over its jobs that hold the TRES, whatever their size.
  };

  model::Reservation reservation;
  Window span;
  Amounts counts;
  std::vector<std::string> nodes; // Sorted.
  std::map<size_t, Hour> hours;

  bool holds(const Name& node) const { return std::ranges::binary_search(nodes, node.value_or("")); }
};

std::vector<HourlyReservation> hourly_reservations(const Replay& replay);

// The nodes of a list, sorted. None if it is malformed.
std::vector<std::string> sorted_nodes(std::string_view list);

// A whole reservation and what its jobs held, for each TRES that it reserves.
struct ReservationUse {
  model::Reservation reservation;
  Amounts counts;
  Amounts allocated;

  int64_t seconds() const { return reservation.end.value_or(0) - reservation.start.value_or(0); }
  int64_t total(size_t tres) const { return counts[tres] * seconds(); }
  int64_t idle(size_t tres) const { return std::max<int64_t>(total(tres) - allocated[tres], 0); }
};

// The reservations that touch the window, by start.
std::vector<ReservationUse> reservation_use(const store::Snapshot& snapshot, const store::Cluster& cluster,
                                            Window window, const TresSet& tres);

} // namespace tresor::usage::slurm_rules
