// Syncs a cluster through sacct and sacctmgr, for sites that give no access to the database.
#pragma once

#include "sources/following.hpp"
#include "sources/sink.hpp"

namespace tresor::sources::slurm_commands {

// Gives the sink what is new in each cluster, as far as the user may see it. Reading starts at `since` if that is
// given; else where the last sync stopped, or the first time at the cluster's first job.
SyncResult sync_clusters(const SyncContext& context, std::optional<Instant> since, RecordSink& sink);

} // namespace tresor::sources::slurm_commands
