// Checks a record's times against each other and the clock, and finds the part of its run that can be believed.
#pragma once

#include "base/arena.hpp"
#include "base/time.hpp"
#include "model/job.hpp"

namespace tresor::model {

// How far a time may lie past the clock. It allows for an export that is read in the wrong zone.
constexpr int64_t k_future_tolerance = k_day;

// How far past its time limit a job without an end becomes a runaway.
constexpr int64_t k_runaway_margin = k_day;

// 2002-01-01. No Slurm ran before it, so an earlier time beside a later one comes from a clock that was not set.
constexpr Instant k_earliest_slurm_time = 1'009'843'200;

// The cause for which the recorded times are suspect at that clock, or nothing.
Text find_time_fault(const Job& job, Instant clock);

// The same at the clock of the record's import, so that the verdict does not change as time passes.
Text find_time_fault(const Job& job);

// Whether sacct -T printed it although it started after the window. End is then the window's, and Elapsed is 0.
bool is_after_export_window(const Job& job);

// Whether it is unfinished, or has a final state but no End. Slurm charges both until the present.
bool has_no_end(const Job& job);

// Whether it has no end, and its own Elapsed is far past its own time limit. derive/runaway.hpp has the full test.
bool looks_like_runaway(const Job& job);

// Like derive_recorded_run(), but with only the plausible part. Sets Job::suspect if that is not all.
void derive_plausible_run(Job& job, Arena& arena);

// Keeps a job in the period of a plausible time of its own, if it has one, with a run of unknown length.
void set_run_unknown(Job& job);

// Whether a value of a recorded field cannot be true, so that any other source's value is better.
bool is_implausible(const Job& job, Int Job::* field);
bool is_implausible(const Step& step, Int Step::* field);

// Whether so many CPUs cannot have delivered that CPU time. Twice as much is allowed, for threads that are not counted.
bool is_impossible_cpu_time(int64_t used_us, int64_t cpus, int64_t run_seconds);

// Whether it is one of Slurm's values for "unset" and "unlimited" in 32 bits, or above any measurement.
bool is_placeholder(int64_t measurement);

} // namespace tresor::model
