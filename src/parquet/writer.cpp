#include "parquet/writer.hpp"

namespace tresor::parquet {

Writer::Writer(std::vector<Column> columns, WriterOptions options, Write write)
    : m_footer{.columns = std::move(columns)}, m_rows_per_group(options.rows_per_group), m_write(std::move(write)) {
  m_columns.reserve(m_footer.columns.size());
  for (const Column& column : m_footer.columns) {
    m_columns.emplace_back(column.is_text, options);
  }
}

void Writer::write_row_group() {
  constexpr size_t k_write_size = size_t{256} << 10;
  RowGroup& group = m_footer.row_groups.emplace_back(std::exchange(m_row, 0));
  for (ColumnWriter& column : m_columns) {
    const size_t offset = m_written + m_unwritten.size();
    group.chunks.emplace_back(column.finish(group.rows, m_unwritten)).offset = offset;
    if (m_unwritten.size() >= k_write_size) {
      flush();
    }
  }
}

void Writer::flush() {
  m_write(m_unwritten);
  m_written += m_unwritten.size();
  m_unwritten.clear();
}

void Writer::finish() {
  if (m_row > 0) {
    write_row_group();
  }
  const size_t footer_start = m_unwritten.size();
  append_footer(m_unwritten, m_footer);
  append_fixed(m_unwritten, static_cast<uint32_t>(m_unwritten.size() - footer_start));
  m_unwritten += k_magic;
  flush();
}

} // namespace tresor::parquet
