// Numbering of distinct values, from 0 in the order of their first appearance. It is done for every cell that is
// written or grouped, where std::unordered_map takes several times as long.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::parquet {

// A hash table with open addressing, of codes whose values its owner keeps.
class CodeTable {
public:
  // Returns the code for which `matches(code)` holds. If there is none, that is the next one, size() before the call.
  uint32_t find_or_add(uint32_t hash, const auto& matches) {
    size_t place = hash & (m_slots.size() - 1);
    for (; m_slots[place].code != k_free; place = (place + 1) & (m_slots.size() - 1)) {
      if (m_slots[place].hash == hash && matches(m_slots[place].code)) [[likely]] {
        return m_slots[place].code;
      }
    }
    m_slots[place] = {.hash = hash, .code = m_size};
    if (++m_size > m_slots.size() / k_slots_per_code) {
      grow();
    }
    return m_size - 1;
  }

private:
  static constexpr uint32_t k_free = UINT32_MAX;
  static constexpr size_t k_slots_per_code = 3;
  static constexpr size_t k_first_slots = 64;

  struct Slot {
    uint32_t hash = 0;
    uint32_t code = k_free;
  };

  void grow();

  std::vector<Slot> m_slots{k_first_slots};
  uint32_t m_size = 0;
};

class NumberDictionary {
public:
  uint32_t code_of(int64_t number) {
    constexpr uint64_t k_golden_ratio = 0x9e37'79b9'7f4a'7c15;
    const __uint128_t product = __uint128_t{static_cast<uint64_t>(number)} * k_golden_ratio;
    const auto hash = static_cast<uint32_t>(product >> 32) ^ static_cast<uint32_t>(product >> 64);
    const uint32_t code = m_table.find_or_add(hash, [&](uint32_t known) { return m_numbers[known] == number; });
    if (code == m_numbers.size()) [[unlikely]] {
      m_numbers.push_back(number);
    }
    return code;
  }

  // By code.
  const std::vector<int64_t>& numbers() const { return m_numbers; }

private:
  CodeTable m_table;
  std::vector<int64_t> m_numbers;
};

class TextDictionary {
public:
  uint32_t code_of(std::string_view text);

  size_t size() const { return m_ends.size() - 1; }
  size_t bytes() const { return m_bytes.size(); }

  // Valid until a text is added.
  std::string_view operator[](size_t code) const {
    return {m_bytes.data() + m_ends[code], m_ends[code + 1] - m_ends[code]};
  }

private:
  CodeTable m_table;
  std::string m_bytes;
  std::vector<size_t> m_ends{0};
  uint32_t m_last_code = 0;
};

} // namespace tresor::parquet
