#pragma once

#include "usage/hardware/holdings.hpp"

namespace tresor::usage {

// Takes holdings in any order, and gives them back by node. A list for each of thousands of nodes would miss the
// processor's cache at every holding, so they are sorted in runs that fit it.
class HoldingsByNode {
public:
  // Nodes are numbered from 0. The caller fills the holding in place, since copying one that was just built stalls the
  // processor.
  Holding& add(uint32_t node) {
    if (m_unsorted.size() >= m_run_size) {
      finish_run();
    }
    m_unsorted_nodes.push_back(node);
    return m_unsorted.emplace_back();
  }

  // Call it after the last add().
  void finish_run();

  // Appends the pieces that hold the node's, in the order in which they were added.
  void find(uint32_t node, std::vector<std::span<const Holding>>& pieces) const;

private:
  static constexpr size_t k_shortest_run = 16'384;

  struct Run {
    std::vector<Holding> holdings;
    std::vector<uint32_t> ends; // By node.
  };

  std::vector<Run> m_runs;
  size_t m_run_size = k_shortest_run;
  std::vector<Holding> m_unsorted;
  std::vector<uint32_t> m_unsorted_nodes;
};

// All the holdings of the pieces, by their start. They must lie in the window.
std::vector<Holding> joined_by_start(std::span<const std::span<const Holding>> pieces, Window window);

} // namespace tresor::usage
