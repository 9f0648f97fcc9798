// When a job ran: the one definition behind all usage.
#pragma once

#include "base/arena.hpp"
#include "base/time.hpp"
#include "model/fields.hpp"

#include <span>
#include <string>
#include <vector>

namespace tresor {

// "10-20,30-40". An end of 0 is open, and becomes k_forever.
std::vector<Window> parse_spans(std::string_view text);
std::string format_spans(std::span<const Window> spans);

// Sets started, run_start, run_end, run_gaps and run_seconds from the recorded fields.
void derive_run(Job& job, Arena& arena);

// What the functions below read.
JobColumns run_columns();

// The spans that are charged, in order. None for a job without dates.
std::vector<Window> run_spans(const Job& job);

// A job without dates counts only when the window is everything.
int64_t seconds_run(const Job& job, Window window);

// From a job's start to its end, suspensions included. Reads held_columns().
Window held_span(const Job& job);
JobColumns held_columns();

// The time that a step ran, up to the moment at which it was last seen.
Int seconds_run(const Step& step);

} // namespace tresor
