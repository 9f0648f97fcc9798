#include "usage/hardware/holdings_by_node.hpp"

#include <bit>
#include <numeric>
#include <ranges>

namespace tresor::usage {
namespace {

// An insertion sort, for holdings that are nearly in order. If they are not, it gives up.
void finish_sort(std::vector<Holding>& holdings) {
  constexpr size_t k_moves_per_holding = 16;
  size_t moves = 0;
  for (size_t next = 1; next < holdings.size(); ++next) {
    if (holdings[next].from >= holdings[next - 1].from) {
      continue;
    }
    if (moves > k_moves_per_holding * holdings.size()) {
      std::ranges::stable_sort(holdings, {}, &Holding::from);
      return;
    }
    const Holding moved = holdings[next];
    size_t place = next;
    for (; place > 0 && moved.from < holdings[place - 1].from; --place, ++moves) {
      holdings[place] = holdings[place - 1];
    }
    holdings[place] = moved;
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

// A counting sort by equal parts of the window, of which there are about as many as holdings.
std::vector<Holding> joined_by_start(std::span<const std::span<const Holding>> pieces, Window window) {
  size_t size = 0;
  for (const std::span<const Holding> piece : pieces) {
    size += piece.size();
  }
  const auto seconds = static_cast<uint64_t>(window.seconds());
  const int shift = std::bit_width(seconds / (2 * size + 1));
  const auto part_of = [&](const Holding& holding) { return static_cast<size_t>(holding.from - window.from) >> shift; };
  std::vector<uint32_t> places((seconds >> shift) + 1);
  for (const Holding& holding : std::views::join(pieces)) {
    ++places[part_of(holding)];
  }
  std::exclusive_scan(places.begin(), places.end(), places.begin(), uint32_t{0});
  std::vector<Holding> holdings(size);
  for (const Holding& holding : std::views::join(pieces)) {
    holdings[places[part_of(holding)]++] = holding;
  }
  finish_sort(holdings);
  return holdings;
}

} // namespace tresor::usage
