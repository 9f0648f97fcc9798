// A job with its steps as compact bytes, for holding many in memory or in a temporary file. Never stored.
#pragma once

#include "model/step_list.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::model {

// Appends to `bytes`.
void pack(const Job& job, StepRange steps, std::string& bytes);
void pack_step(const Step& step, std::string& bytes);

// The records' text points into `bytes`.
void unpack(std::string_view bytes, Job& job);
void unpack(std::string_view bytes, Job& job, std::vector<Step>& steps);
void unpack(std::string_view bytes, Job& job, StepList& steps);

// Sets the fields that the packed step has, and returns where the next one starts.
const char* unpack_step(const char* bytes, Step& step);

// Owns a copy of a job and its steps.
class PackedJob {
public:
  PackedJob(const Job& job, StepRange steps) { pack(job, steps, m_bytes); }

  // These point into this object.
  Job job() const;
  std::vector<Step> steps() const;

private:
  std::string m_bytes;
};

} // namespace tresor::model
