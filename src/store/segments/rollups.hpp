// Slurm's own totals, in Parquet files of their own. Each file holds one period's rows for a span of time, so that
// an hourly rollup rewrites little and a merge holds few files in memory.
#pragma once

#include "base/file.hpp"
#include "base/time.hpp"
#include "model/rollup.hpp"

#include <map>
#include <vector>

namespace tresor::store {

class Catalogue;

void retire_rollup_files(Catalogue& catalogue, int64_t cluster);

// The rollups that one source gives for one cluster, in a temporary file until they are merged.
class RollupStaging {
public:
  explicit RollupStaging(const Path& scratch_directory) : m_file(File::temporary(scratch_directory)) {}

  void add(const model::Rollup& rollup);

  // Of rows for the same subject, time and TRES, the one with the latest as-of time is kept.
  void merge_into(Catalogue& catalogue, int64_t cluster, Instant as_of);

private:
  struct FileRows {
    std::vector<int64_t> held;
    std::vector<std::pair<int64_t, size_t>> written; // Each an offset and a count of numbers.
  };

  void flush();
  std::vector<int64_t> numbers_of(const FileRows& rows) const;

  File m_file;
  int64_t m_file_size = 0;
  size_t m_held_numbers = 0;
  std::vector<std::string> m_tres_names;
  std::map<std::pair<size_t, Instant>, FileRows> m_files; // By period and start.
  decltype(m_files)::value_type* m_last_file = nullptr;
};

} // namespace tresor::store
