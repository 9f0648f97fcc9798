#pragma once

#include "base/external_sort.hpp"
#include "base/table.hpp"

#include <functional>

namespace tresor::usage {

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
  void add(const Row& key, std::span<const Row> rows);

  // Gives the entries in order. Call it once.
  void read(const std::function<void(std::span<const Row> rows)>& on_entry);

private:
  std::string encode_key(const Row& key) const;
  bool is_within_limit(std::string_view encoded_key) const;
  void drop_entries_past_limit();

  std::vector<bool> m_descending;
  int64_t m_limit;
  size_t m_memory;
  std::unique_ptr<ExternalSort> m_sort;
  std::optional<std::string> m_cutoff; // The key of the last entry within the limit, once there are so many.
};

} // namespace tresor::usage
