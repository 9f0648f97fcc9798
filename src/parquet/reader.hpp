#pragma once

#include "parquet/column_reader.hpp"

namespace tresor::parquet {

// Walks through a Parquet file in batches of rows. A column is read and decoded only where it is asked for.
class Reader {
public:
  // Reads the footer. Everything here throws Error for a form that it does not know.
  Reader(size_t file_size, ReadAt read_at);

  // A column's place, or nothing if the file lacks it. Such a column is null in every row.
  using Place = std::optional<size_t>;
  Place find_column(std::string_view name) const;

  // Moves to the next batch and returns whether there is one. At the start of each row group it asks whether that is
  // wanted, which may call rows_in_group(), statistics() and row_in_file(0).
  bool next_batch(const std::function<bool()>& wants_row_group = nullptr);

  size_t rows_in_group() const { return group().rows; }
  Statistics statistics(Place column) const;

  // Of the batch.
  size_t rows() const { return m_narrowed_rows.empty() ? m_rows : m_narrowed_rows.size(); }
  size_t row_in_file(size_t row) const {
    return m_group_start + m_batch_start + (m_narrowed_rows.empty() ? row : m_narrowed_rows[row]);
  }

  // Valid until the next batch.
  const Values& values(Place column);

  // Leaves only these rows in the batch, at least one. Call it once for a batch, and ask for the values again.
  void narrow_to(const RowBits& rows);

private:
  struct OpenColumn {
    ColumnReader reader;
    Values values;
    std::optional<size_t> batch_start; // Of the values.
    bool is_narrowed = false;
  };

  const RowGroup& group() const { return m_footer.row_groups[m_next_group - 1]; }

  ReadAt m_read_at;
  Footer m_footer;
  size_t m_next_group = 0;
  size_t m_group_start = 0;
  size_t m_batch_start = 0; // In the row group.
  size_t m_rows = 0;
  std::vector<uint16_t> m_narrowed_rows;
  std::vector<std::unique_ptr<OpenColumn>> m_columns;
};

} // namespace tresor::parquet
