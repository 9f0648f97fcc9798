#pragma once

#include "ingest/import.hpp"
#include "sources/slurmdbd/connection.hpp"

namespace tresor::ingest {

struct SyncOptions {
  std::optional<sources::slurmdbd::Server> database;
  bool uses_sacct = false;
  std::optional<Instant> since; // For sacct.
  bool is_full = false;
  std::vector<std::string> clusters; // Empty for all.
  bool uses_scontrol = false;
  std::optional<Path> log;
  ImportOptions import;
};

// Reads what is new on a live cluster and commits it, together with where to go on from.
ImportSummary sync_store(const Path& store, const SyncOptions& options);

} // namespace tresor::ingest
