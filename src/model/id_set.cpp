#include "model/id_set.hpp"

#include <algorithm>
#include <functional>

namespace tresor::model {

void IdSet::insert(int64_t id) {
  // Ids mostly come in rising order.
  const bool is_in_last = !m_blocks.empty() && m_blocks.rbegin()->first == id / k_block_bits;
  Block& block = is_in_last ? m_blocks.rbegin()->second : m_blocks[id / k_block_bits];
  block[static_cast<size_t>(id % k_block_bits / k_word_bits)] |= uint64_t{1} << (id % k_word_bits);
}

void IdSet::insert(const IdSet& other) {
  for (const auto& [place, block] : other.m_blocks) {
    Block& own = m_blocks[place];
    std::ranges::transform(own, block, own.begin(), std::bit_or());
  }
}

bool IdSet::contains(int64_t id) const {
  const auto found = m_blocks.find(id / k_block_bits);
  return found != m_blocks.end() &&
         (found->second[static_cast<size_t>(id % k_block_bits / k_word_bits)] >> (id % k_word_bits) & 1) != 0;
}

int64_t IdSet::count(int64_t first, int64_t end) const {
  const auto lowest = [](int64_t bits) {
    return bits >= k_word_bits ? UINT64_MAX : (uint64_t{1} << std::max<int64_t>(bits, 0)) - 1;
  };
  int64_t found = 0;
  for (auto entry = m_blocks.lower_bound(first / k_block_bits);
       entry != m_blocks.end() && entry->first * k_block_bits < end; ++entry) {
    int64_t start = entry->first * k_block_bits;
    for (const uint64_t word : entry->second) {
      found += std::popcount(word & lowest(end - start) & ~lowest(first - start));
      start += k_word_bits;
    }
  }
  return found;
}

} // namespace tresor::model
