#include "parquet/values.hpp"

namespace tresor::parquet {
namespace {

template <typename Value>
void gather(std::vector<Value>& values, std::span<const uint16_t> rows) {
  for (size_t place = 0; !values.empty() && place < rows.size(); ++place) {
    values[place] = values[rows[place]];
  }
}

} // namespace

const Values& Values::none() {
  static const Values values{.numbers = std::vector<int64_t>(k_batch_rows),
                             .codes = std::vector<uint32_t>(k_batch_rows)};
  return values;
}

void Values::narrow_to(std::span<const uint16_t> rows) {
  gather(numbers, rows);
  gather(codes, rows);
  if (has_nulls) {
    RowBits kept{};
    for (size_t place = 0; place < rows.size(); ++place) {
      kept[place / 64] |= uint64_t{is_set(rows[place])} << (place % 64);
    }
    set_bits = kept;
  }
}

} // namespace tresor::parquet
