// What a job waits for, as --dependency and scontrol spell it: afterok:12:13_4,afterany:14+30?singleton.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tresor::slurm {

struct Dependency {
  std::vector<int64_t> jobs; // For a task or a component, the id of its array or heterogeneous job.
  bool is_singleton = false; // It waits for the user's earlier jobs of the same name.

  bool empty() const { return jobs.empty() && !is_singleton; }
};

// Passes over what is malformed, and over scontrol's remarks such as (unfulfilled).
Dependency parse_dependency(std::string_view text);

// The value of --dependency or -d in a SubmitLine, or "". What follows the script or the command is its own, and
// does not count. The job's name tells where a name with spaces ends.
std::string_view dependency_option(std::string_view submit_line, std::string_view job_name);

} // namespace tresor::slurm
