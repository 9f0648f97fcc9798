#pragma once

#include "base/text.hpp"
#include "derive/placement.hpp"

#include <set>

namespace tresor::derive {

// derive_placement(), remembered by list of nodes for as long as no node's hardware changes.
class PlacementCache {
public:
  // The inventory must outlive it.
  explicit PlacementCache(const Inventory& inventory);

  // The job's texts may point into this object.
  void derive(model::Job& job, Arena& arena);

private:
  using Placement = std::pair<Name, Name>; // The kinds of the nodes, and their features.

  // It fills one line of the processor's cache, as a lookup's time is that of the lines that it misses.
  struct alignas(64) Entry {
    std::string node_list;
    Window valid{0, 0};
    const Placement* placement = nullptr;
  };

  const Inventory& m_inventory;
  bool m_has_modes;
  std::vector<Instant> m_changes;
  std::set<Placement> m_placements;
  std::vector<Entry> m_entries; // By a hash of the list.
};

} // namespace tresor::derive
