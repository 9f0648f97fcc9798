#pragma once

#include "model/accounting.hpp"

namespace tresor::usage {

// A cluster's node events, without those whose times contradict each other or the clock.
struct NodeEvents {
  explicit NodeEvents(const model::Facts& facts);

  // Names the events that were left out, if there are any.
  std::optional<std::string> note(std::string_view cluster) const;

  std::vector<model::Event> plausible;
  std::vector<std::string> suspect_nodes; // One entry for each event that was left out.
};

} // namespace tresor::usage
