#include "usage/hardware/holdings_by_node.hpp"

#include <numeric>

namespace tresor::usage {
namespace {

// Jobs mostly start in the order of their submission, so an insertion sort has little to move. Otherwise it gives up.
void sort_by_start(std::vector<Holding>& holdings) {
  constexpr ptrdiff_t k_moves_per_holding = 8;
  ptrdiff_t moves_left = k_moves_per_holding * std::ssize(holdings);
  for (auto next = holdings.begin(); next != holdings.end() && moves_left >= 0; ++next) {
    if (next != holdings.begin() && next->from < std::prev(next)->from) {
      const auto place = std::ranges::upper_bound(holdings.begin(), next, next->from, {}, &Holding::from);
      std::rotate(place, next, std::next(next));
      moves_left -= next - place;
    }
  }
  if (moves_left < 0) {
    std::ranges::stable_sort(holdings, {}, &Holding::from);
  }
}

} // namespace

// A counting sort.
void HoldingsByNode::finish_run() {
  constexpr size_t k_holdings_per_node = 4; // So that the ends take less room and time than the holdings.
  if (m_unsorted.empty()) {
    return;
  }
  Run& run = m_runs.emplace_back(std::vector<Holding>(m_unsorted.size()),
                                 std::vector<uint32_t>(std::ranges::max(m_unsorted_nodes) + 1));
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

void HoldingsByNode::find(uint32_t node, std::vector<std::span<const Holding>>& pieces) const {
  for (const Run& run : m_runs) {
    const uint32_t start = node > 0 && node < run.ends.size() ? run.ends[node - 1] : 0;
    if (node < run.ends.size() && start < run.ends[node]) {
      pieces.push_back(std::span(run.holdings).subspan(start, run.ends[node] - start));
    }
  }
}

std::vector<Holding> joined_by_start(std::vector<std::span<const Holding>> pieces) {
  std::ranges::stable_sort(pieces, {}, [](std::span<const Holding> piece) { return piece.front().from; });
  size_t size = 0;
  for (const std::span<const Holding> piece : pieces) {
    size += piece.size();
  }
  std::vector<Holding> holdings;
  holdings.reserve(size);
  for (const std::span<const Holding> piece : pieces) {
    holdings.append_range(piece);
  }
  sort_by_start(holdings);
  return holdings;
}

} // namespace tresor::usage
