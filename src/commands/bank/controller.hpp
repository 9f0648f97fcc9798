#pragma once

#include "bank/slurm_limits/controller.hpp"

namespace tresor::commands {

// Asks scontrol and sacctmgr about this machine's cluster. Throws Error if either fails.
bank::Controller ask_controller();

// Whether sacctmgr lists the project's account or QOS. False on a machine without Slurm.
bool slurm_has_subject(const bank::Project& project);

} // namespace tresor::commands
