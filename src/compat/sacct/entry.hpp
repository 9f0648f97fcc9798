// A job and its steps as slurmdbd hands them to sacct: with times cut to the window, and steps chosen and summed.
#pragma once

#include "compat/sacct/session.hpp"

#include <span>
#include <vector>

namespace tresor::compat::sacct {

// Each is empty if the record's source lacks it. A start of k_no_value is that of a job cancelled while it waited.
struct Timing {
  Int start;
  Int end;
  Int elapsed;
  Int suspended;
};

// Slurm adds up seconds and microseconds apart, and shows that in JSON.
struct CpuTime {
  int64_t seconds = 0;
  int64_t microseconds = 0;

  void add(CpuTime other) {
    seconds += other.seconds;
    microseconds += other.microseconds;
  }
};

struct CpuTimes {
  CpuTime user;
  CpuTime system;
  CpuTime total;
};

struct StepEntry {
  const model::Step* step = nullptr;
  std::string_view state;
  Timing timing;
  CpuTimes cpu;
};

struct Entry {
  Source* source = nullptr;
  const model::Job* job = nullptr;
  bool shows_job = true;
  Timing timing;
  bool sums_steps = true;
  CpuTimes cpu;
  std::vector<StepEntry> steps;

  Text user() const;
  Text group() const;

  // From eligible until the start, which may be negative.
  Int planned_seconds(const Session& session) const;
};

// Starts the entry anew, without steps. It leaves shows_job as it is.
void enter_job(const Session& session, Source& source, const model::Job& job, Entry& entry);
void enter_step(const Session& session, const model::Step& step, Entry& entry);

// The tasks of a list such as 4-40:2,50.
std::vector<int64_t> tasks_of(std::string_view list);

// A StdOut, StdErr or StdIn with %j and the like filled in.
std::string expand_pattern(std::string_view pattern, const Session& session, const Entry& entry);

} // namespace tresor::compat::sacct
