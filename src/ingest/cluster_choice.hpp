// Which cluster a source belongs to, and in which zone its times are read.
#pragma once

#include "ingest/import.hpp"
#include "ingest/source.hpp"
#include "store/transaction.hpp"

namespace tresor::ingest {

struct Destination {
  store::Cluster cluster;
  std::vector<size_t> groups;
};

// --tz, else the zone that the store remembers for the cluster, else the local one.
const Zone& zone_for_reading(const std::vector<store::Cluster>& clusters, const ImportOptions& options,
                             std::string_view named);

// Throws Error if a source that names no cluster could belong to several.
void check_unnamed_source(const std::vector<store::Cluster>& clusters, const ImportOptions& options,
                          const std::string& source);

// Finds or makes the cluster of each group. The provisional cluster takes the name of one that holds the same jobs.
std::vector<Destination> choose_clusters(store::Transaction& transaction, ImportState& import_state,
                                         const ImportOptions& options, std::span<const Instant> as_of);

} // namespace tresor::ingest
