#pragma once

#include "parquet/dictionary.hpp"
#include "store/segments/segment_scan.hpp"

namespace tresor::store {

// Gives each combination of values in some columns a small number.
class GroupNumbers {
public:
  explicit GroupNumbers(const model::JobColumns& columns);

  // For the scan's batch. The result is valid until the next call.
  std::span<const uint32_t> number_rows(SegmentScan& scan);

  // No number is higher.
  size_t highest() const { return m_keys.empty() ? 0 : m_keys.back().highest(); }

private:
  // Numbers the values of a column from 1, with 0 for none; and their pairs with the groups of the columns before it.
  struct Key {
    void number_values(SegmentScan& scan, std::span<uint32_t> out);
    void number_pairs(std::span<const uint32_t> values, std::span<uint32_t> groups);
    size_t highest() const { return std::max({numbers.numbers().size(), texts.size(), pairs.numbers().size()}); }

    model::JobColumn column;
    parquet::NumberDictionary numbers;
    parquet::TextDictionary texts;
    std::vector<uint32_t> numbers_by_code; // For the row group's dictionary; 0 where it is not known yet.
    parquet::NumberDictionary pairs;
    std::vector<std::pair<uint32_t, uint32_t>> last_pairs; // By earlier group: the value plus 1, and the pair's number.
  };

  std::vector<Key> m_keys;
  std::vector<uint32_t> m_groups;
  std::vector<uint32_t> m_values;
};

} // namespace tresor::store
