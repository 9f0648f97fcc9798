// Calls that poll for the present state of jobs. The store is minutes behind the cluster, so Slurm answers them.
#pragma once

#include "compat/sacct/session.hpp"

#include <span>

namespace tresor::compat::sacct {

// Whether a cluster is followed by sync, and the answer may have changed since the last one. That is so if -j names an
// unfinished or unknown job, if --name asks about the last days, and if the window starts after the data ends.
bool needs_live_answer(const Session& session, std::span<const Source> sources);

// Runs Slurm's own sacct and prints its answer. If that is missing or fails, adds a note and returns false.
bool print_live_answer(Session& session, std::span<const Source> sources, std::span<const std::string> arguments);

} // namespace tresor::compat::sacct
