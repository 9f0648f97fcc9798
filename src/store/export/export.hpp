#pragma once

#include "store/export/extra_table.hpp"
#include "store/snapshot.hpp"

namespace tresor::store {

struct ExportOptions {
  static constexpr size_t k_shortest_key = 16;
  static constexpr size_t k_longest_key = 64;

  Path directory;
  bool drops_text = false;
  std::optional<std::string> pseudonym_key;
  std::vector<ExtraTable> extra_tables;
};

struct ExportCounts {
  int64_t jobs = 0;
  int64_t steps = 0;
};

// Writes the jobs and their steps as docs/reference/export.md describes. The directory must be new or empty, and
// appears whole or not at all.
ExportCounts export_records(const Snapshot& snapshot, std::span<const Snapshot::ClusterFilter> filters,
                            const ExportOptions& options);

} // namespace tresor::store
