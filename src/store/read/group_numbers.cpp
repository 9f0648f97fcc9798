#include "store/read/group_numbers.hpp"

namespace tresor::store {

GroupNumbers::GroupNumbers(const model::JobColumns& columns) {
  for (const model::JobColumn column : columns) {
    m_keys.push_back({.column = column});
  }
}

void GroupNumbers::Key::number_values(SegmentScan& scan, std::span<uint32_t> out) {
  const parquet::Values& values = scan.values(column);
  const auto number_each = [&](const auto& number_of_row) {
    for (size_t row = 0; row < out.size(); ++row) {
      out[row] = values.is_set(row) ? number_of_row(row) : 0;
    }
  };
  if (column->number != nullptr) {
    number_each([&](size_t row) { return numbers.code_of(values.numbers[row]) + 1; });
    return;
  }
  if (scan.starts_row_group() || !values.has_dictionary) {
    numbers_by_code.clear();
  }
  numbers_by_code.resize(values.texts.size());
  number_each([&, known = numbers_by_code.data(), codes = values.codes.data()](size_t row) {
    uint32_t& number = known[codes[row]];
    return number != 0 ? number : number = texts.code_of(values.texts[codes[row]]) + 1;
  });
}

// One column often follows from another, as a node's kind from its name.
void GroupNumbers::Key::number_pairs(std::span<const uint32_t> values, std::span<uint32_t> groups) {
  last_pairs.resize(std::max<size_t>(last_pairs.size(), std::ranges::max(groups) + 1));
  for (size_t row = 0; row < groups.size(); ++row) {
    auto& [value, number] = last_pairs[groups[row]];
    if (value != values[row] + 1) {
      value = values[row] + 1;
      number = pairs.code_of((int64_t{value} << 32) | groups[row]);
    }
    groups[row] = number;
  }
}

std::span<const uint32_t> GroupNumbers::number_rows(SegmentScan& scan) {
  m_groups.resize(scan.size());
  m_values.resize(scan.size());
  for (Key& key : m_keys) {
    if (&key == &m_keys.front()) {
      key.number_values(scan, m_groups);
      continue;
    }
    key.number_values(scan, m_values);
    key.number_pairs(m_values, m_groups);
  }
  return m_groups;
}

} // namespace tresor::store
