// Corrects the time at which stored data is said to have been taken, where a suspect record or a wrong clock set it.
#pragma once

#include "store/transaction.hpp"

namespace tresor::ingest {

// Run it before anything is merged. It reads a cluster's jobs only if they were imported without the checks of
// model/plausibility.hpp, or if the store holds a time that lies past the clock.
void repair_times(store::Transaction& transaction, Instant clock);

// Notes that a cluster's records were checked as they came in.
void mark_times_checked(model::WritableFacts& facts);

} // namespace tresor::ingest
