#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>

namespace tresor::model {

// A set of job ids, at about a bit for each where they lie close together. Ids are not negative.
class IdSet {
public:
  void insert(int64_t id);
  void insert(const IdSet& other);
  bool contains(int64_t id) const;

  // How many lie from `first` up to but not including `end`.
  int64_t count(int64_t first, int64_t end) const;

  // In rising order.
  template <typename OnId>
  void for_each(OnId on_id) const {
    for (const auto& [place, block] : m_blocks) {
      int64_t first = place * k_block_bits;
      for (const uint64_t word : block) {
        for (uint64_t rest = word; rest != 0; rest &= rest - 1) {
          on_id(first + std::countr_zero(rest));
        }
        first += k_word_bits;
      }
    }
  }

private:
  static constexpr int64_t k_word_bits = 64;
  static constexpr int64_t k_block_bits = 1024;
  using Block = std::array<uint64_t, k_block_bits / k_word_bits>;

  std::map<int64_t, Block> m_blocks;
};

} // namespace tresor::model
