// When a job ran: the one definition behind all usage.
#pragma once

#include "base/arena.hpp"
#include "base/optional.hpp"
#include "base/time.hpp"
#include "model/fields.hpp"

#include <span>
#include <string>
#include <vector>

namespace tresor::model {

// "10-20,30-40". An end of 0 is open, and becomes k_max_time.
std::vector<Window> parse_spans(std::string_view text);
std::string format_spans(std::span<const Window> spans);

// Whether it was never given resources, by the recorded fields.
bool never_started(const Job& job);

// Whether the record says that the job has not ended. One with neither State nor End does not.
bool is_open(const Job& job);

// Sets started, run_start, run_end, run_gaps and run_seconds from the recorded fields, and believes them all.
// derive_plausible_run() checks them first.
void derive_recorded_run(Job& job, Arena& arena);

// Takes seconds off the end of the derived run.
void shorten_run(Job& job, int64_t seconds, Arena& arena);

// A copy of a suspect job with the run that Slurm's own totals count, plausible or not. Reads held_columns().
Job with_slurm_run(Job job, Arena& arena);

// What the functions below read.
JobColumns run_columns();

// The spans that are charged, in order. None for a job without dates.
std::vector<Window> run_spans(const Job& job);

// A job without dates counts only when the window is everything.
int64_t seconds_run(const Job& job, Window window);

// From a job's start to its end, suspensions included; for suspect times, the plausible run. Reads held_columns().
Window held_span(const Job& job);
JobColumns held_columns();

// The time that a step ran, up to the moment at which it was last seen.
Int seconds_run(const Step& step);

} // namespace tresor::model
