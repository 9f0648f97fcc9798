#pragma once

#include "parquet/column_writer.hpp"

#include <functional>

namespace tresor::parquet {

// Writes a Parquet file row by row.
class Writer {
public:
  using Write = std::function<void(std::string_view bytes)>;

  Writer(std::vector<Column> columns, WriterOptions options, Write write);

  // At most once for each cell of the current row; the others are null. A text must be UTF-8.
  void set(size_t column, int64_t number) { m_columns[column].add(m_row, number); }
  void set(size_t column, std::string_view text) { m_columns[column].add(m_row, text); }

  void end_row() {
    if (++m_row == m_rows_per_group) {
      write_row_group();
    }
  }

  void finish();

private:
  void write_row_group();
  void flush();

  Footer m_footer;
  size_t m_rows_per_group;
  Write m_write;
  std::vector<ColumnWriter> m_columns;
  size_t m_row = 0; // In the row group.
  std::string m_unwritten{k_magic};
  size_t m_written = 0;
};

} // namespace tresor::parquet
