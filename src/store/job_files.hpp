// Which files hold the jobs of some time. It tells a reader that those jobs are the same as before, without reading
// them.
#pragma once

#include "store/segments/segment.hpp"
#include "store/snapshot.hpp"

namespace tresor::store {

struct JobFile {
  std::string identity; // Differs for files that differ in any recorded or derived field of a job.
  Window runs;          // From the first moment that any of its jobs ran to the last, that one included.
  IdRange ids;
  IdRange base_ids;

  bool has_runs_in(Window window) const { return runs.from < window.to && runs.to >= window.from; }
  bool may_hold_id(int64_t id) const { return ids.holds_any({&id, 1}) || base_ids.holds_any({&id, 1}); }
};

// By identity, whatever Snapshot::restrict_to() hides.
std::vector<JobFile> job_files(const Snapshot& snapshot, const Cluster& cluster);

} // namespace tresor::store
