#pragma once

#include "model/fields.hpp"

namespace tresor::usage {

// The time between a job's submission and its start, less any boot that Slurm does not charge.
struct WaitPhases {
  Int held_seconds;   // Until it was eligible.
  Int queued_seconds; // From then on.
};

// A job that never started waited until it ended, or until it was last seen. Reads wait_phase_columns().
WaitPhases wait_phases_of(const model::Job& job);
model::JobColumns wait_phase_columns();
model::JobColumns started_wait_phase_columns(); // Enough for a job that has started.

} // namespace tresor::usage
