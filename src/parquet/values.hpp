#pragma once

#include "base/optional.hpp"

#include <array>
#include <span>
#include <vector>

namespace tresor::parquet {

// Rows are decoded in batches of at most so many, which stay in the processor's cache.
constexpr size_t k_batch_rows = 2048;

// A bit for each row of a batch.
using RowBits = std::array<uint64_t, k_batch_rows / 64>;

inline bool has_bit(const RowBits& bits, size_t row) {
  return ((bits[row / 64] >> (row % 64)) & 1) != 0;
}

// One column of a batch. A row that is not set has the number or the code 0.
struct Values {
  // Stands for a column that a file lacks.
  static const Values& none();

  bool is_set(size_t row) const { return has_bit(set_bits, row); }
  Int number(size_t row) const { return is_set(row) ? Int(numbers[row]) : Int(); }
  Text text(size_t row) const { return is_set(row) ? Text(texts[codes[row]]) : Text(); }

  // Keeps only these rows, which must rise.
  void narrow_to(std::span<const uint16_t> rows);

  RowBits set_bits{}; // Those past the last row mean nothing.
  bool has_nulls = true;
  std::vector<int64_t> numbers;
  std::vector<uint32_t> codes; // Places in `texts`.
  std::span<const std::string_view> texts;
  bool has_dictionary = false; // Then `texts` is the same for all batches of the row group.
  bool is_ascii = true;        // If false, some text may not be.
};

} // namespace tresor::parquet
