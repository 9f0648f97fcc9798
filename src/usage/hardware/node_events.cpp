#include "usage/hardware/node_events.hpp"

#include "base/text.hpp"
#include "model/plausibility.hpp"

namespace tresor::usage {

NodeEvents::NodeEvents(const model::Facts& facts) {
  const Instant latest = now() + model::k_future_tolerance;
  for (model::Event& event : facts.all<model::Event>()) {
    const Instant end = known_time(event.end).value_or(*event.start);
    if (event.node->empty() || (event.start >= model::k_earliest_slurm_time && event.start <= end && end <= latest)) {
      plausible.push_back(std::move(event));
    } else {
      suspect_nodes.push_back(*event.node);
    }
  }
}

std::optional<std::string> NodeEvents::note(std::string_view cluster) const {
  if (suspect_nodes.empty()) {
    return std::nullopt;
  }
  return fmt::format("Not counted on {}: {} with impossible times, such as one of {}. See 'sacctmgr show event'.",
                     printable(cluster), counted(std::ssize(suspect_nodes), "suspect node event"),
                     printable(suspect_nodes.front()));
}

} // namespace tresor::usage
