#pragma once

#include "base/time.hpp"
#include "model/job.hpp"

#include <span>
#include <string>
#include <tuple>

namespace tresor::store {

// Jobs that are likely to change are kept apart, so that a sync rewrites little. The numbers are stored.
enum class SegmentKind { finished = 0, unfinished = 1, stubs = 2 };

// Only segments of the same bucket are merged with each other.
struct SegmentBucket {
  SegmentKind kind = SegmentKind::finished;
  int64_t month = 0; // Of submission in UTC, as 202503; 0 for other kinds and for jobs without dates.

  auto operator<=>(const SegmentBucket&) const = default;
};

struct IdRange {
  int64_t lowest = INT64_MAX;
  int64_t highest = -1;

  void include(const Int& id) {
    lowest = std::min(lowest, id.value_or(lowest));
    highest = std::max(highest, id.value_or(highest));
  }

  bool holds_any(std::span<const int64_t> sorted_ids) const {
    const auto next = std::ranges::lower_bound(sorted_ids, lowest);
    return next != sorted_ids.end() && *next <= highest;
  }
};

constexpr std::string_view k_job_row_column = "job_row";

// An immutable Parquet file of jobs in sacct's order, and one of their steps. Each record is in exactly one segment.
// A file has only the columns in which it holds a value, and job_row, which numbers the jobs from 0.
struct Segment {
  std::string name;
  int64_t cluster = 0;
  SegmentBucket bucket;
  int64_t jobs = 0;
  int64_t steps = 0;
  int64_t undated_jobs = 0;
  int64_t weight = 0; // About the bytes that its records take in memory.
  IdRange ids;
  IdRange base_ids;
  Instant first_submit = k_max_time;    // 0 if a job has none.
  Window lives{k_max_time, k_min_time}; // From the earliest time of any job to the latest, that one included.
  Window runs{k_max_time, k_min_time};  // The same for run_start and run_end.
  uint64_t fingerprint = 0;             // Of the deriver, for `lives`.
  std::string job_columns;              // Names, each with a space on either side.
  std::string step_columns;

  // The derived fields of the segment's jobs depend on the facts of this window.
  Window derived_for() const { return undated_jobs > 0 ? Window() : Window{lives.from, lives.to + 1}; }

  std::string jobs_file() const { return name + "-jobs.parquet"; }
  std::string steps_file() const { return name + "-steps.parquet"; }
  std::string summary_prefix() const { return name + "-summary-"; }
  static bool is_summary(std::string_view file) { return file.contains(Segment().summary_prefix()); }
};

// A job's place in sacct's order. An array's waiting remainder comes after its tasks.
using JobOrder = std::tuple<Instant, int64_t, int64_t, int64_t>;
inline JobOrder order_of(const model::Job& job) {
  const bool is_array = job.array_task || !job.pending_tasks.value_or("").empty();
  return {job.submit.value_or(0), is_array ? job.base_id.value_or(0) : 0, job.array_task.value_or(INT64_MAX),
          job.id.value_or(job.base_id.value_or(0) + job.het_offset.value_or(0))};
}

} // namespace tresor::store
