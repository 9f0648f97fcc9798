// Checking and copying a whole store. Both need read permission only, and may run beside a writer.
#pragma once

#include "model/deriver.hpp"
#include "store/snapshot.hpp"

namespace tresor::store {

// Each returns what is wrong, as sentences.
std::vector<std::string> check_files(const Snapshot& snapshot);

// Only that each data file is there, with its size: one stat() for each. Summaries may be missing.
std::vector<std::string> check_files_present(const Snapshot& snapshot);

// Reads every record: counts, order, uniqueness, derived fields and summaries must agree with what is stored.
std::vector<std::string> check_records(const Snapshot& snapshot, const Cluster& cluster, model::Deriver& deriver,
                                       const model::Summariser& summariser);

struct BackupSummary {
  int64_t files = 0;
  int64_t bytes = 0;
};

// The copy is a store, and appears whole or not at all. Throws Error if the target exists and is not an empty folder.
BackupSummary back_up(const Path& store, const Path& target);

} // namespace tresor::store
