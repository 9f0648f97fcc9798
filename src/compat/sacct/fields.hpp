// The fields of --format, in every release.
#pragma once

#include "compat/sacct/repeats.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tresor::compat::sacct {

// What one line of output is about.
struct Row {
  Session& session;
  const TimeFormat& time_format;
  PrintCache& repeats;
  const Entry& entry;
  const model::Job& job;
  const StepEntry* step_entry; // Null on the job's own line.
  const model::Step* step;

  const Timing& timing() const { return step_entry != nullptr ? step_entry->timing : entry.timing; }
  const CpuTimes& cpu() const { return step_entry != nullptr ? step_entry->cpu : entry.cpu; }
};

struct SacctField {
  enum class Kind { text, number, time };
  using Print = void (*)(std::string& out, const Row& row);

  std::string_view name;
  int width = 0;
  Kind kind = Kind::text;
  Print print = nullptr;

  // The stored fields that it is made from, on a job's line and on a step's, separated by spaces. The line is blank
  // without any, and "-" stands for none of the record's own.
  std::string_view job_inputs;
  std::string_view step_inputs;

  Release since;
  Release until{99};
};

// In the order of --helpformat.
std::vector<SacctField> fields_in(Release release);

} // namespace tresor::compat::sacct
