// Makes one record out of several records of the same attempt.
#pragma once

#include "base/arena.hpp"
#include "model/step_list.hpp"

#include <vector>

namespace tresor::merge {

// Brings a source's row into the stored form, in which the ends that sacct -T invents are gone.
void normalise(model::Job& job, Arena& arena);

// A runaway does not date its source, so its as_of may be too early. This moves it up to what its Elapsed shows.
void date_runaway(model::Job& job);

// Merges two records of one attempt. The timeline is left empty, for merge_into_attempts() to fill.
model::Job merge_jobs(const model::Job& left, const model::Job& right, Arena& arena);

// Merges steps of equal id, and sorts the list by id.
void merge_steps(model::StepList& steps, Arena& arena);

} // namespace tresor::merge
