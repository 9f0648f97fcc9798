#pragma once

#include "usage/hardware/holdings.hpp"

namespace tresor::usage {

// Takes holdings in any order, and gives them back by node. A list for each of thousands of nodes would miss the
// processor's cache at every holding, so they are sorted in runs that fit it.
class HoldingsByNode {
public:
  // Nodes are numbered from 0.
  void add(uint32_t node, const Holding& holding) {
    m_unsorted.push_back(holding);
    m_unsorted_nodes.push_back(node);
    if (m_unsorted.size() >= m_run_size) {
      finish_run();
    }
  }

  // Call it after the last add().
  void finish_run();

  // In the order in which they were added.
  void append_to(std::vector<Holding>& holdings, uint32_t node) const;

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

} // namespace tresor::usage
