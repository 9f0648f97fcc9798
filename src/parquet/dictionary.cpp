#include "parquet/dictionary.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tresor::parquet {
namespace {

template <typename Word>
bool have_same_ends(std::string_view left, std::string_view right) {
  const size_t last = left.size() - sizeof(Word);
  return std::memcmp(left.begin(), right.begin(), sizeof(Word)) == 0 &&
         std::memcmp(&left[last], &right[last], sizeof(Word)) == 0;
}

// Most texts are so short that a call of memcmp() takes longer than the comparison.
bool is_same_text(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) {
    return false;
  }
  if (left.size() >= sizeof(uint64_t)) {
    return have_same_ends<uint64_t>(left, right) && (left.size() <= 2 * sizeof(uint64_t) || left == right);
  }
  if (left.size() >= sizeof(uint32_t)) {
    return have_same_ends<uint32_t>(left, right);
  }
  return std::ranges::mismatch(left, right).in1 == left.end();
}

} // namespace

[[gnu::noinline]] void CodeTable::grow() {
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

[[gnu::flatten]] uint32_t TextDictionary::code_of(std::string_view text) {
  if (m_last_code < size() && is_same_text((*this)[m_last_code], text)) {
    return m_last_code; // Many columns seldom change.
  }
  const auto hash = static_cast<uint32_t>(XXH3_64bits(text.data(), text.size()));
  const uint32_t code = m_table.find_or_add(hash, [&](uint32_t known) { return is_same_text((*this)[known], text); });
  if (code == size()) {
    m_ends.push_back(m_bytes.append(text).size());
  }
  return m_last_code = code;
}

} // namespace tresor::parquet
