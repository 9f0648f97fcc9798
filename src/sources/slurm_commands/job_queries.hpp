#pragma once

#include "model/packed_job.hpp"
#include "sources/following.hpp"
#include "sources/sink.hpp"

namespace tresor::sources::slurm_commands {

// Where the reading of a cluster through sacct stands.
struct SacctCursor {
  static constexpr std::string_view k_table = "sacct_cursors";

  // A sync that sees only its user's jobs has a cursor of its own, so that an operator's later sync skips nothing.
  static constexpr int64_t k_all_jobs = 0;
  static constexpr int64_t k_own_jobs = 1;

  Int view = k_all_jobs;
  Int resume_at;
  Int newest_id; // Of the job submitted last.

  void describe(model::FactFields& fields) {
    fields.key("row", view).add("resume_at", resume_at).add("newest_id", newest_id);
  }
};

// sacct counts a running job's Elapsed up to this machine's clock. Such jobs wait here until it is known when the data
// was taken, and are cut to that.
class RunningJobs {
public:
  void hold(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps);
  void release(Instant taken, RecordSink& sink);

private:
  std::vector<std::pair<std::string, model::PackedJob>> m_jobs;
};

struct JobsToRead {
  std::string sacct; // Its path.
  std::string cluster;
  SacctCursor cursor;
  int64_t longest_window = k_max_time;
  bool looks_earlier = false; // Also before the cursor, for as long as there are jobs.
};

struct JobsRead {
  SacctCursor next_cursor;
  Instant from = 0;        // All jobs since then were asked for; k_min_time if there are no earlier ones.
  Instant latest_time = 0; // The newest in any row, but for those past the clock.
};

// Asks for the jobs from the cursor until now in bounded windows, then by id for those that no window shows.
JobsRead read_jobs(const JobsToRead& request, const SyncContext& context, RunningJobs& running, RecordSink& sink);

} // namespace tresor::sources::slurm_commands
