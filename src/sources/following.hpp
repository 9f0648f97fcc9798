#pragma once

#include "base/file.hpp"
#include "base/time.hpp"
#include "model/fact.hpp"

#include <functional>
#include <string>
#include <vector>

namespace tresor {

// What a source that follows a live cluster is told about this sync and the last.
struct Following {
  Instant as_of = 0;                 // Just before anything was read.
  bool is_full = false;              // Read everything again.
  std::vector<std::string> clusters; // Empty for all.
  Path scratch_directory;

  // Null for a cluster that the store does not have.
  std::function<const Facts*(const std::string& cluster)> stored_facts;

  // The raw ids of the jobs that were last seen unfinished.
  std::function<std::vector<int64_t>(const std::string& cluster)> unfinished_jobs;

  // The clusters to read. Throws CallError for one that was asked for and does not exist.
  std::vector<std::string> choose_from(const std::vector<std::string>& existing) const;
};

} // namespace tresor
