// When each node was part of the cluster.
#pragma once

#include "model/accounting.hpp"
#include "model/hardware.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace tresor {

// The nodes or partitions that one source showed.
struct Roster {
  Window seen; // From its first sighting to its last.
  Witness witness = Witness::file;
  std::vector<std::string> names; // Sorted.
  bool is_whole = true;           // Otherwise it says nothing of those that it lacks.
};

// From roster descriptions in order of time. scontrol can be asked for a few nodes, and its output does not tell: a
// snapshot with less than half of the names before it is taken to be such a part, and so is a first one of one name.
std::vector<Roster> read_rosters(std::span<const Description> descriptions);

struct Membership {
  std::vector<Window> presence;
  Instant known_absent_until = k_dawn; // Its earliest description applies back to here.
};

// The registrations decide where there are any, and otherwise the rosters.
std::map<std::string, Membership, std::less<>> find_membership(std::span<const Event> events,
                                                               std::span<const Roster> rosters);

} // namespace tresor
