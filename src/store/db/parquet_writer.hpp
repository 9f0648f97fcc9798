#pragma once

#include "model/job.hpp"
#include "store/catalogue/data_file.hpp"
#include "store/db/engine.hpp"

#include <functional>
#include <span>
#include <vector>

#include <duckdb.h>

namespace tresor::store {

struct ParquetColumn {
  std::string_view name;
  bool is_text = false; // Else a 64-bit integer.
};

// Takes one row's cells, each column once.
class RowBuilder {
public:
  explicit RowBuilder(duckdb_data_chunk chunk);

  void set(size_t column, const Int& number) {
    if (number) {
      static_cast<int64_t*>(m_columns[column].values)[m_row] = *number;
    } else {
      set_null(column);
    }
  }
  void set(size_t column, const Text& text);

  // Does not copy the text, which must last until the file is written.
  void set_borrowed(size_t column, const Text& text);

  size_t rows() const { return m_row; }
  void end_row() { ++m_row; }

private:
  struct Vector {
    duckdb_vector vector;
    void* values;
    uint64_t* validity;
  };

  void set_null(size_t column);

  std::vector<Vector> m_columns;
  size_t m_row = 0;
};

// Calls `next_row` until it returns false, which it does without setting a cell. Finishes the file.
// A reader decodes a whole row group to find one row.
FileRecord write_parquet(DataFileWriter& file, std::span<const ParquetColumn> columns,
                         const std::function<bool(RowBuilder& row)>& next_row, int64_t rows_per_group = 49152);

// Writes the rows of a query, with more options of DuckDB's COPY, and returns their number. The caller finishes the
// file.
int64_t copy_to_parquet(Statement select, std::string_view options, DataFileWriter& file);

} // namespace tresor::store
