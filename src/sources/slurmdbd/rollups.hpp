#pragma once

#include "sources/slurmdbd/database.hpp"
#include "sources/slurmdbd/tres_names.hpp"

namespace tresor::sources::slurmdbd {

// Gives the sink Slurm's own totals by hour, day and month.
void read_rollups(Database& database, const std::string& cluster, TresNames& tres, RecordSink& sink);

} // namespace tresor::sources::slurmdbd
