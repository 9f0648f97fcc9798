#pragma once

#include "sources/following.hpp"
#include "sources/sink.hpp"

namespace tresor::slurm_commands {

// Where the reading of a cluster through sacct stands.
struct SacctCursor {
  static constexpr std::string_view k_table = "sacct_cursors";
  Int row = 0; // There is one.
  Int resume_at;
  Int newest_id; // Of the job submitted last.

  void describe(FactFields& fields) { fields.key("row", row).add("resume_at", resume_at).add("newest_id", newest_id); }
};

struct Reach {
  int64_t longest_window = 0;
  bool looks_earlier = false; // Also before the cursor, for as long as there are jobs.
};

// Asks for the jobs from the cursor until now in bounded windows, then by id for those that no window shows. Returns
// the next cursor.
SacctCursor read_jobs(const std::string& cluster, const SacctCursor& cursor, Reach reach, const Following& following,
                      RecordSink& sink);

} // namespace tresor::slurm_commands
