// When each node was part of the cluster.
#pragma once

#include "model/accounting.hpp"
#include "model/hardware.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace tresor::derive {

// The nodes or partitions that one source showed.
struct NameList {
  Window seen; // From the first time that the source showed this list to the last.
  model::DescriptionSource source = model::DescriptionSource::file;
  std::vector<std::string> names; // Sorted.
  bool is_complete = true;        // If not, a name that it lacks may still exist.
};

// The descriptions must be in order of time. scontrol can be asked for a few nodes, and its output does not say so. A
// snapshot is taken to be incomplete if it has less than half of the names before it, or is the first and has one name.
std::vector<NameList> read_name_lists(std::span<const model::Description> descriptions);

struct Membership {
  std::vector<Window> presence;
  Instant known_absent_until = k_min_time; // Its earliest description applies back to here.
};

// The registrations decide where there are any, and otherwise the name lists.
std::map<std::string, Membership, std::less<>> find_membership(std::span<const model::Event> events,
                                                               std::span<const NameList> name_lists);

} // namespace tresor::derive
