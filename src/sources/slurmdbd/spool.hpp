#pragma once

#include "base/file.hpp"
#include "sources/slurmdbd/rows.hpp"

#include <map>
#include <memory>

namespace tresor::slurmdbd {

// Holds the rows of any number of tables in one temporary file, and gives each table back in the order of its keys.
class Spool {
public:
  // A stretch of the file whose rows are in order.
  struct Run {
    int64_t start;
    int64_t end;
    uint64_t last_key;
  };
  using Runs = std::vector<Run>;

  // At most about `memory` bytes of rows are held at a time.
  explicit Spool(const Path& directory, size_t memory = size_t{32} << 20);

  // `table` must outlive the spool's use.
  void add(Runs& table, uint64_t key, int64_t line, std::span<const Text> cells);

  // Rows of equal keys come as they were added.
  std::unique_ptr<Rows> rows(const Runs& table, std::string name, ColumnNames columns);

private:
  struct Held {
    uint64_t key;
    size_t offset;
    size_t size;
  };

  void flush();

  File m_file;
  size_t m_memory;
  int64_t m_size = 0;
  Runs* m_table = nullptr;
  std::string m_bytes;
  std::vector<Held> m_held;
};

} // namespace tresor::slurmdbd
