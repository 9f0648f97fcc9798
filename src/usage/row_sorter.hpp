#pragma once

#include "base/file.hpp"
#include "base/table.hpp"

#include <functional>

namespace tresor {

// Sorts any number of a report's rows by computed keys. Past a fixed amount of memory they wait in TMPDIR.
class RowSorter {
public:
  static constexpr size_t k_default_memory = size_t{32} << 20;

  // `descending` has an entry for each cell of a key. Unknown cells come last either way, and equal keys keep the order
  // in which they were added. With a limit, only the first so many entries are kept.
  RowSorter(std::vector<bool> descending, std::optional<int64_t> limit, size_t memory = k_default_memory);

  // False if an entry with this key would be past the limit, which spares making its rows.
  bool accepts(const Row& key) const;

  // Adds one entry: rows that stay together, such as a job and its steps.
  void add(Row key, std::span<const Row> rows);

  // Gives the entries in order. Call it once.
  void read(const std::function<void(std::span<const Row> rows)>& on_entry);

private:
  struct Entry {
    Row key;
    std::string packed_rows;
  };

  // A sorted stretch of the temporary file.
  struct SortedRun {
    int64_t offset = 0;
    int64_t end = 0;
    std::string buffer;
    size_t consumed = 0;
    Entry head;
  };

  bool precedes(const Row& left, const Row& right) const;
  void sort_and_trim();
  void spill();
  std::string_view take_bytes(SortedRun& run, size_t size) const;
  bool advance(SortedRun& run) const;

  std::vector<bool> m_descending;
  size_t m_limit;
  size_t m_memory;
  std::vector<Entry> m_entries;
  size_t m_bytes = 0;
  std::optional<Row> m_cutoff; // The key of the last entry within the limit, once there are so many.
  std::optional<File> m_file;
  std::vector<SortedRun> m_runs;
};

} // namespace tresor
