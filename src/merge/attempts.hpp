// Decides which records of a job id are the same attempt.
#pragma once

#include "base/arena.hpp"
#include "model/step_list.hpp"

#include <span>
#include <vector>

namespace tresor::merge {

// A row from a source, or a stored record.
struct InputRecord {
  model::Job job;
  model::StepList steps;
  bool is_stored = false;
  uint32_t source = 0; // Tells the files of one import apart.
};

struct Attempt {
  model::Job job;
  model::StepList steps;
  std::vector<size_t> inputs; // The places of the records that it was made from, without stubs.
};

// Merges the records, which share a raw id or a JobID with one another. Steps and events that fit no attempt come back
// as one stub. Throws Error if a row is another source's job shifted by a time zone's offset, which would count twice.
std::vector<Attempt> merge_into_attempts(std::span<const InputRecord> records, Arena& arena);

} // namespace tresor::merge
