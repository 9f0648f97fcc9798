#pragma once

#include <cstdint>

namespace tresor::model {

// Counts × seconds. Unknown counts add nothing, and JobCounts says how many there are.
struct Usage {
  int64_t seconds = 0;
  int64_t cpu_seconds = 0;
  int64_t gpu_seconds = 0;
  int64_t mem_mib_seconds = 0;
  int64_t node_seconds = 0;
  int64_t billing_seconds = 0;

  // Parts of the above.
  int64_t gpu_seconds_recovered = 0;
  int64_t mem_mib_seconds_recovered = 0;

  // The bounds on what jobs with unknown GPUs add to the above.
  int64_t unknown_gpu_seconds_least = 0;
  int64_t unknown_gpu_seconds_most = 0;

  // Adds `other` so many times. Throws Error on overflow.
  void add(const Usage& other, int64_t times = 1);
};

struct JobCounts {
  int64_t all = 0;
  int64_t cpu_unknown = 0;
  int64_t gpu_unknown = 0;
  int64_t gpu_unbounded = 0; // Of those, the ones without an upper bound.
  int64_t mem_unknown = 0;
  int64_t node_unknown = 0;
  int64_t billing_unknown = 0;
  int64_t suspect = 0; // Those whose recorded run time is not believed.

  void add(const JobCounts& other, int64_t times = 1);
};

// The usage of a group of jobs in one period.
struct UsageTotals {
  Usage usage;
  JobCounts present;  // The jobs that ran in it; or, if they never started, were submitted in it.
  JobCounts arriving; // Those of them that are in no earlier period of the same question.
};

} // namespace tresor::model
