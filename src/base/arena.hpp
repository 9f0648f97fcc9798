#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace tresor {

// Owns text that records point to, until it is cleared.
class Arena {
public:
  std::string_view keep(std::string_view text);

  // Ends every view that was handed out, and reuses the memory.
  void clear();

  size_t size() const { return m_size; }

private:
  std::vector<std::unique_ptr<char[]>> m_blocks;
  size_t m_block_size = 0;
  size_t m_block_used = 0;
  size_t m_size = 0;
};

} // namespace tresor
