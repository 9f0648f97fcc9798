// Makes one record out of several records of the same attempt.
#pragma once

#include "base/arena.hpp"
#include "model/step_list.hpp"

#include <vector>

namespace tresor {

// Brings a source's row into the stored form, in which the ends that sacct -T invents are gone.
void normalise(Job& job, Arena& arena);

// A runaway does not date its source, so its as_of may be too early. This moves it up to what its Elapsed shows.
void date_runaway(Job& job);

// Leaves the timeline empty.
Job merge_jobs(const Job& left, const Job& right, Arena& arena);

// Merges those of equal id, and sorts them by id.
void merge_steps(StepList& steps, Arena& arena);

} // namespace tresor
