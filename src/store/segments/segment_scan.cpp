#include "store/segments/segment_scan.hpp"

namespace tresor::store {

bool SegmentScan::wants_row_group() {
  m_starts_row_group = true;
  const auto rows = static_cast<int64_t>(m_file.reader().rows_in_group());
  return job_row(0) <= m_rows.highest && job_row(0) + rows > m_rows.lowest && m_filter.start_row_group(m_file);
}

parquet::RowBits SegmentScan::rows_in_range() const {
  const auto bits_below = [](int64_t count) {
    return count >= 64 ? UINT64_MAX : (uint64_t{1} << std::max<int64_t>(count, 0)) - 1;
  };
  const int64_t first = m_rows.lowest - job_row(0);
  const int64_t end = std::min(m_rows.highest - job_row(0), static_cast<int64_t>(size()) - 1) + 1;
  parquet::RowBits rows{};
  for (int64_t start = 0; uint64_t& word : rows) {
    word = bits_below(end - start) & ~bits_below(first - start);
    start += 64;
  }
  return rows;
}

bool SegmentScan::next() {
  m_starts_row_group = false;
  while (m_file.reader().next_batch([this] { return wants_row_group(); })) {
    if (const parquet::RowBits rows = m_filter.passing(m_file, rows_in_range()); rows != parquet::RowBits()) {
      m_file.reader().narrow_to(rows);
      return true;
    }
  }
  return false;
}

} // namespace tresor::store
