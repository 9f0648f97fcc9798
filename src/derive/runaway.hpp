// A runaway is a job whose end never reached Slurm's database, so that it seems to run for ever.
#pragma once

#include "base/arena.hpp"
#include "derive/inventory.hpp"

namespace tresor::derive {

// Marks a runaway as suspect, and cuts its run at its time limit. The run must be derived already.
void limit_runaway(model::Job& job, const Inventory& inventory, Arena& arena);

} // namespace tresor::derive
