// How Slurm divides a cluster's capacity.
#pragma once

#include "base/calendar.hpp"
#include "usage/slurm_rules/replay.hpp"

namespace tresor::usage::slurm_rules {

// Where releases differ. The defaults are those of 23.11 and later.
struct ClusterRules {
  bool cloud_and_future_nodes_are_planned_down = true; // From 22.05.
  bool all_powered_down_nodes_are_planned_down = true; // From 23.11.
  bool waits_count_where_jobs_are_ignored = true;      // From 23.02.
};

// The division of one TRES, in count × seconds.
struct ClusterUsage {
  bool is_registered = false;
  int64_t count = 0; // The mean over the hours, days or months.
  int64_t allocated = 0;
  int64_t down = 0;
  int64_t planned_down = 0;
  int64_t planned = 0;
  int64_t idle = 0;
  int64_t overcommitted = 0;

  int64_t reported() const { return allocated + down + planned_down + planned + idle; }
};

// Whether slurmdbd would answer from its hours, days or months.
CalendarUnit rollup_unit(Window window, const Zone& zone);

// One for each of the replay's TRES.
std::vector<ClusterUsage> cluster_usage(const Replay& replay, CalendarUnit unit, const ClusterRules& rules);

// The registered capacity, which equals reported() for all TRES but energy. It reads no jobs, and is empty if the
// cluster was never registered.
Amounts cluster_capacity(const Replay& replay);

} // namespace tresor::usage::slurm_rules
