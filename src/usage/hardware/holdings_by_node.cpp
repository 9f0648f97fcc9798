#include "usage/hardware/holdings_by_node.hpp"

#include <numeric>

namespace tresor::usage {

// A counting sort.
void HoldingsByNode::finish_run() {
  constexpr size_t k_holdings_per_node = 4; // So that the ends take less room and time than the holdings.
  if (m_unsorted.empty()) {
    return;
  }
  Run& run = m_runs.emplace_back(std::vector<Holding>(m_unsorted.size()), std::vector<uint32_t>(std::ranges::max(m_unsorted_nodes) + 1));
  for (const uint32_t node : m_unsorted_nodes) {
    ++run.ends[node];
  }
  std::exclusive_scan(run.ends.begin(), run.ends.end(), run.ends.begin(), uint32_t{0});
  for (size_t place = 0; place < m_unsorted.size(); ++place) {
    run.holdings[run.ends[m_unsorted_nodes[place]]++] = m_unsorted[place];
  }
  m_run_size = std::max(m_run_size, k_holdings_per_node * run.ends.size());
  m_unsorted.clear();
  m_unsorted_nodes.clear();
}

void HoldingsByNode::append_to(std::vector<Holding>& holdings, uint32_t node) const {
  for (const Run& run : m_runs) {
    if (node < run.ends.size()) {
      holdings.insert(holdings.end(), run.holdings.begin() + (node > 0 ? run.ends[node - 1] : 0), run.holdings.begin() + run.ends[node]);
    }
  }
}

} // namespace tresor::usage
