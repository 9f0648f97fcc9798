#pragma once

#include "store/snapshot.hpp"

namespace tresor {

using ScanWorker = std::function<void(const Job& job)>;

// For a cluster's own totals: hands every job, whatever Snapshot::restrict_to hides, in no order to one of several
// workers that run on all cores. Workers are made one at a time as they are needed. Each is used by one thread at a
// time, and must not ask the snapshot anything.
void scan_in_parallel(const Snapshot& snapshot, const Cluster& cluster, Window alive, JobColumns columns,
                      const std::function<ScanWorker()>& new_worker);

} // namespace tresor
