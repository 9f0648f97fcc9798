#pragma once

#include "model/coverage.hpp"
#include "store/snapshot.hpp"

namespace tresor::store {

// As they are stored. A store of format 1 has none, so there they are inferred from the cluster's jobs.
model::CoverageRecords coverage_records(const Snapshot& snapshot, const Cluster& cluster);

// The time for which the store has all jobs of the cluster, whatever restrict_to() hides.
model::Coverage coverage_of(const Snapshot& snapshot, const Cluster& cluster);

} // namespace tresor::store
