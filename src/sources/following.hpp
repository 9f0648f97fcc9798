#pragma once

#include "base/file.hpp"
#include "base/time.hpp"
#include "model/fact.hpp"

#include <functional>
#include <string>
#include <vector>

namespace tresor::sources {

// What a live source is told about this sync and the last.
struct SyncContext {
  Instant clock = 0;                 // Just before anything was read.
  bool is_full = false;              // Read everything again.
  std::vector<std::string> clusters; // Empty for all.
  Path scratch_directory;

  // Null for a cluster that the store does not have.
  std::function<const model::Facts*(const std::string& cluster)> stored_facts;

  // The raw ids of the jobs that were last seen unfinished.
  std::function<std::vector<int64_t>(const std::string& cluster)> unfinished_jobs;

  // The clusters to read. Throws CallError for one that was asked for and does not exist.
  std::vector<std::string> choose_from(const std::vector<std::string>& existing) const;

  // When the data counts as taken, given the newest past time in the database. One that has stopped must not look
  // fresh.
  Instant time_taken(Instant last_sign_of_life) const;
};

struct SyncedCluster {
  std::string name;
  Instant from = k_min_time;          // The sync asked for all jobs since then.
  Instant purged_before = k_min_time; // slurmdbd may have purged earlier jobs. k_max_time if its setting is unknown.
  bool sees_all_jobs = true;
};

// What a live source has read.
struct SyncResult {
  Instant taken = 0;
  std::vector<SyncedCluster> clusters;
};

} // namespace tresor::sources
