// sacct's command line.
#pragma once

#include "compat/columns.hpp"
#include "compat/release.hpp"
#include "model/job.hpp"
#include "slurm/job_id.hpp"
#include "slurm/state.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tresor::compat::sacct {

// Both ends are included.
struct Range {
  int64_t least = 0;
  int64_t most = 0;

  bool contains(int64_t number) const { return least <= number && number <= most; }
};

// How sizes and counts are scaled.
struct Units {
  int forced = 0; // 1 for K up to 5 for P.
  bool converts = true;
};

struct Request {
  enum class Task { list, help, usage, version, help_format, help_state, help_reason };
  using Names = std::vector<std::string>;

  Task task = Task::list;

  bool all_clusters = false;
  Names clusters;

  std::string start;
  std::string end;
  std::vector<slurm::JobId> jobs; // A SLUID is here too, as the base of an id.
  std::vector<int64_t> sluids;
  std::optional<bool> whole_hetjob;
  std::vector<const slurm::State*> states;
  bool all_users = false;
  Names users;
  Names groups;
  Names accounts;
  Names associations;
  Names partitions;
  Names qos;
  Names wckeys;
  Names names;
  Names constraints;
  Names reasons;
  Names flags;
  std::optional<std::string> nodes;
  std::optional<Range> node_count;
  std::optional<Range> cpu_count;
  std::optional<Range> time_limit_minutes;

  bool allocations_only = false;
  bool duplicates = false;
  bool truncates = false;
  bool expands_arrays = false;
  bool expands_patterns = false;
  bool uses_local_uid = false;
  bool is_verbose = false;

  std::string format;
  RowStyle style;
  Units units;
  size_t longest_task_list = 0;
  std::optional<std::string> json; // The version of the format, or "" for the release's own.

  // The options given that older releases lack, each with the first release that has it.
  std::vector<std::pair<std::string, Release>> newer_options;

  // The numbers by which -j can name the job.
  std::vector<int64_t> numbers_of(const model::Job& job) const;
};

// Also reads SACCT_FORMAT and SLURM_BITSTR_LEN. Throws CallError, which names any option that cannot be served.
Request parse_request(std::span<const std::string> arguments, const Environment& environment);

} // namespace tresor::compat::sacct
