#include "parquet/dictionary.hpp"

#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tresor::parquet {

void CodeTable::grow() {
  for (const Slot& slot : std::exchange(m_slots, std::vector<Slot>(2 * m_slots.size()))) {
    size_t place = slot.hash & (m_slots.size() - 1);
    while (slot.code != k_free && m_slots[place].code != k_free) {
      place = (place + 1) & (m_slots.size() - 1);
    }
    if (slot.code != k_free) {
      m_slots[place] = slot;
    }
  }
}

uint32_t TextDictionary::code_of(std::string_view text) {
  const auto hash = static_cast<uint32_t>(XXH3_64bits(text.data(), text.size()));
  const uint32_t code = m_table.find_or_add(hash, [&](uint32_t known) { return (*this)[known] == text; });
  if (code == size()) {
    m_ends.push_back(m_bytes.append(text).size());
  }
  return code;
}

} // namespace tresor::parquet
