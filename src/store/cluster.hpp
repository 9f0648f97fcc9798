#pragma once

#include "base/time.hpp"

#include <cstdint>
#include <string>

namespace tresor::store {

struct Cluster {
  int64_t id = 0;
  std::string name;
  std::string zone_name;
  bool name_is_provisional = false; // No source has named it yet.
  bool zone_is_assumed = false;     // It came from TZ or the system, and not from --tz.
  Instant as_of = 0;                // When the newest source of its jobs was taken.
  Instant last_sync = 0;            // 0 if it has only been imported.

  const Zone& zone() const { return Zone::named(zone_name); }
};

// What the store holds of one cluster.
struct ClusterContents {
  int64_t jobs = 0;
  int64_t steps = 0;
  int64_t unfinished_jobs = 0;
  int64_t undated_jobs = 0;
  int64_t bytes = 0;
  Window period{0, 0}; // From the first submission to the last moment run.
};

struct ImportRecord {
  Instant finished = 0;
  std::string sources;
  int64_t added = 0;
  int64_t updated = 0;
  int64_t unchanged = 0;
};

} // namespace tresor::store
