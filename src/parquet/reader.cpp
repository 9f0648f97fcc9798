#include "parquet/reader.hpp"

#include <algorithm>

namespace tresor::parquet {

Reader::Reader(size_t file_size, ReadAt read_at) : m_read_at(std::move(read_at)) {
  const auto read_before = [&](size_t end, size_t size) {
    require_valid(size <= end);
    std::string bytes(size, '\0');
    m_read_at(end - size, bytes);
    return bytes;
  };
  const std::string tail = read_before(file_size, sizeof(uint32_t) + k_magic.size());
  require_valid(tail.ends_with(k_magic));
  m_footer = read_footer(read_before(file_size - tail.size(), ByteReader(tail).fixed<uint32_t>()));
  std::erase_if(m_footer.row_groups, [](const RowGroup& group) { return group.rows == 0; });
  m_columns.resize(m_footer.columns.size());
}

Reader::Place Reader::find_column(std::string_view name) const {
  const auto found = std::ranges::find(m_footer.columns, name, &Column::name);
  return found != m_footer.columns.end() ? Place(found - m_footer.columns.begin()) : std::nullopt;
}

bool Reader::next_batch(const std::function<bool()>& wants_row_group) {
  m_narrowed_rows.clear();
  m_batch_start += m_rows;
  for (bool is_wanted = true;;) {
    const size_t group_rows = m_next_group > 0 ? group().rows : 0;
    if (is_wanted && m_batch_start < group_rows) {
      m_rows = std::min(k_batch_rows, group_rows - m_batch_start);
      return true;
    }
    m_rows = 0;
    if (m_next_group == m_footer.row_groups.size()) {
      m_batch_start = group_rows;
      return false;
    }
    m_group_start += group_rows;
    m_batch_start = 0;
    ++m_next_group;
    std::ranges::fill(m_columns, nullptr);
    is_wanted = !wants_row_group || wants_row_group();
  }
}

Statistics Reader::statistics(Place column) const {
  return column ? group().chunks[*column].statistics : Statistics{.nulls = group().rows};
}

const Values& Reader::values(Place column) {
  if (statistics(column).nulls == static_cast<int64_t>(group().rows)) {
    return Values::none();
  }
  std::unique_ptr<OpenColumn>& open = m_columns[*column];
  if (!open) {
    open = std::make_unique<OpenColumn>(
        ColumnReader(group().chunks[*column], m_footer.columns[*column].is_text, m_read_at));
  }
  if (open->batch_start != m_batch_start) {
    open->reader.read(m_batch_start, m_rows, open->values);
    open->batch_start = m_batch_start;
    open->is_narrowed = false;
  }
  if (!m_narrowed_rows.empty() && !std::exchange(open->is_narrowed, true)) {
    open->values.narrow_to(m_narrowed_rows);
  }
  return open->values;
}

void Reader::narrow_to(const RowBits& rows) {
  size_t count = 0;
  for (const uint64_t word : rows) {
    count += static_cast<size_t>(std::popcount(word));
  }
  for (size_t word = 0; count < m_rows && word < rows.size(); ++word) {
    for (uint64_t bits = rows[word]; bits != 0; bits &= bits - 1) {
      m_narrowed_rows.push_back(static_cast<uint16_t>((64 * word) + static_cast<size_t>(std::countr_zero(bits))));
    }
  }
}

} // namespace tresor::parquet
