#include "base/arena.hpp"

#include <algorithm>

namespace tresor {

std::string_view Arena::keep(std::string_view text) {
  constexpr size_t k_smallest_block = 4096;
  constexpr size_t k_largest_block = 1 << 20;
  if (m_blocks.empty() || m_block_used + text.size() > m_block_size) {
    m_block_size = std::max(text.size(), std::clamp(m_size, k_smallest_block, k_largest_block));
    m_blocks.push_back(std::make_unique_for_overwrite<char[]>(m_block_size));
    m_block_used = 0;
  }
  char* place = m_blocks.back().get() + m_block_used;
  std::ranges::copy(text, place);
  m_block_used += text.size();
  m_size += text.size();
  return {place, text.size()};
}

void Arena::clear() {
  if (m_blocks.size() > 1) {
    m_blocks.erase(m_blocks.begin(), m_blocks.end() - 1);
  }
  m_block_used = 0;
  m_size = 0;
}

} // namespace tresor
