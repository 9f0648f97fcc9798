// What Slurm charges to associations, QOS and wckeys.
#pragma once

#include "usage/slurm_rules/replay.hpp"

namespace tresor::usage::slurm_rules {

// The charges of a replay add up to Slurm's totals.
struct Charge {
  enum class Kind {
    run,                // What tresor counts for a group of jobs, less what it recovered.
    suspect,            // What Slurm counts of one suspect job beyond its plausible run. It may be negative.
    suspension,         // What one job held besides CPUs while it was suspended.
    never_eligible,     // Negative: takes one job out again.
    energy,             // Of one job: its whole total, once for each hour in which it ran.
    unused_reservation, // The share of one association, whose id is all that `job` has.
  };

  Kind kind = Kind::run;
  const model::Job& job;
  const Amounts& amounts;
  int64_t seconds = 0; // Slurm has a row for a payer if these add up to more than 0.
  std::string_view reservation;
};

// Gives the charges. A charge for a group of jobs has only the `by` columns; one for a single job also has the
// `details`.
void replay_charges(const Replay& replay, const model::JobColumns& by, const model::JobColumns& details,
                    const std::function<void(const Charge& charge)>& on_charge);

} // namespace tresor::usage::slurm_rules
