#pragma once

#include "base/external_sort.hpp"
#include "sources/slurmdbd/rows.hpp"

#include <memory>

namespace tresor::sources::slurmdbd {

// Holds the rows of any number of tables, and gives each table back in the order of its keys.
class Spool {
public:
  using TableId = size_t;

  // Past about `memory` bytes, rows go to a temporary file in the directory.
  explicit Spool(const Path& directory, size_t memory = size_t{32} << 20) : m_sort(directory, memory) {}

  TableId new_table() { return m_table_count++; }

  void add(TableId table, uint64_t key, int64_t line, std::span<const Text> cells);

  // Rows of equal keys come as they were added.
  std::unique_ptr<Rows> rows(TableId table, std::string name, ColumnNames columns);

private:
  ExternalSort m_sort;
  size_t m_table_count = 0;
  std::string m_packed_row;
};

} // namespace tresor::sources::slurmdbd
