#include "derive/placement_cache.hpp"

#include <algorithm>
#include <bit>

namespace tresor::derive {

PlacementCache::PlacementCache(const Inventory& inventory)
    : m_inventory(inventory), m_has_modes(std::ranges::any_of(inventory.kinds(), &Hardware::has_modes)) {
  for (const auto& [name, node] : inventory.nodes()) {
    std::ranges::transform(node.hardware, std::back_inserter(m_changes), &Dated<const Hardware*>::since);
  }
  std::ranges::sort(m_changes);
}

void PlacementCache::derive(model::Job& job, Arena& arena) {
  constexpr size_t k_entries_per_node = 16;
  constexpr size_t k_most_entries = 65'536;
  // The mode of a job's nodes can follow from its constraints.
  if (!job.node_list || !job.run_start || (m_has_modes && job.constraints) || m_placements.size() >= k_most_entries) {
    derive_placement(job, m_inventory, arena);
    return;
  }
  m_entries.resize(std::min(std::bit_ceil(k_entries_per_node * m_inventory.nodes().size()), k_most_entries));
  Entry& entry = m_entries[TextHash()(*job.node_list) & (m_entries.size() - 1)];
  if (entry.valid.contains(*job.run_start) && entry.node_list == *job.node_list) {
    job.node_kinds = entry.placement->first;
    job.features_used = entry.placement->second;
    return;
  }
  derive_placement(job, m_inventory, arena);
  const auto next = std::ranges::upper_bound(m_changes, *job.run_start);
  entry.node_list = *job.node_list;
  entry.valid = {next == m_changes.begin() ? k_min_time : *std::prev(next),
                 next == m_changes.end() ? k_max_time : *next};
  entry.placement = &*m_placements.emplace(job.node_kinds, job.features_used).first;
}

} // namespace tresor::derive
