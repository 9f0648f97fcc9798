// Decides which views of a job id are the same attempt.
#pragma once

#include "base/arena.hpp"
#include "model/job.hpp"

#include <span>
#include <vector>

namespace tresor {

// A row from a source, or a stored record.
struct View {
  Job job;
  std::vector<Step> steps;
  bool is_stored = false;
};

struct Attempt {
  Job job;
  std::vector<Step> steps;
  std::vector<size_t> views; // The places of those that it was made from, stubs aside.
};

// Merges the views, which share a raw id or a JobID with one another. Steps and events that fit no attempt come back
// as one stub. Throws Error if a row is a stored job shifted by a time zone's offset, which would count it twice.
std::vector<Attempt> merge_into_attempts(std::span<const View> views, Arena& arena);

} // namespace tresor
