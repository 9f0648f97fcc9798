#pragma once

#include "bank/postings/posting.hpp"
#include "bank/slurm_limits/controller.hpp"

namespace tresor::bank {

// Opens a project for each account and QOS that has a GrpTRESMins limit and no project. If `valid` has a start, the
// grant is the whole limit from then on. Otherwise it is what Slurm's counter leaves of the limit, or without a counter
// the whole limit from the first job on. `live` is the running controller, or null. Throws Error if the store lacks
// jobs that would be charged.
Posting adopt(const Bank& bank, const ProjectFilter& filter, Window valid, const Controller* live);

} // namespace tresor::bank
