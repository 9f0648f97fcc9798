#include "derive/runaway.hpp"

#include "base/text.hpp"
#include "model/plausibility.hpp"
#include "model/run.hpp"
#include "model/suspect.hpp"
#include "model/timeline.hpp"
#include "slurm/values.hpp"

namespace tresor::derive {
namespace {

// scontrol prints "10 min" for the cluster's OverTimeLimit, and NONE for a partition that has none of its own.
Int minutes_setting(const Configuration* configuration, std::string_view key) {
  if (configuration == nullptr) {
    return std::nullopt;
  }
  const std::string_view text = split_once(configuration->keys.get(key).value_or(""), ' ').first;
  return equals_ignoring_case(text, "none") ? Int() : slurm::parse_time_limit(text);
}

// Nothing if it has no limit, or the limit is unknown.
Int limit_seconds(const model::Job& job, const Configuration* partition) {
  const Int minutes = job.time_limit_minutes == model::k_partition_limit ? minutes_setting(partition, "MaxTime")
                                                                         : job.time_limit_minutes;
  return minutes > 0 ? Int(*minutes * k_minute) : Int();
}

bool is_overtime_allowed(int64_t seconds, const Configuration* partition, const Configuration* cluster) {
  constexpr int64_t k_unlimited_in_16_bits = UINT16_MAX;
  const Int minutes =
      first_known(minutes_setting(partition, "OverTimeLimit"), minutes_setting(cluster, "OverTimeLimit"));
  return minutes == model::k_unlimited || minutes == k_unlimited_in_16_bits ||
         seconds <= minutes.value_or(0) * k_minute;
}

bool is_listed_by_sacctmgr(const model::Job& job) {
  return std::ranges::any_of(split(job.timeline.value_or(""), ','), [](std::string_view event) {
    return split_once(event, ':').second == model::timeline::k_runaway;
  });
}

// Snapshots and the database are not read at the same moment, so a sighting holds for the margin.
bool was_known_to_controller(const model::Job& job) {
  return job.origin == model::origin::k_scontrol ||
         job.seen_by_controller >= job.as_of.value_or(0) - model::k_runaway_margin;
}

} // namespace

void limit_runaway(model::Job& job, const Inventory& inventory, Arena& arena) {
  if (!model::has_no_end(job) || was_known_to_controller(job)) {
    return;
  }
  const Instant last_seen = std::min(job.run_end.value_or(k_max_time), known_time(job.as_of).value_or(k_max_time));
  const Configuration* partition = inventory.partition(job.partition.value_or(""), last_seen);
  const Int limit = limit_seconds(job, partition);
  const int64_t overtime = limit ? job.run_seconds.value_or(0) - *limit : 0;
  const bool may_include_suspension = job.state == "SUSPENDED" && !job.elapsed && !job.suspensions;
  const bool has_overrun = overtime > model::k_runaway_margin && !may_include_suspension &&
                           !is_overtime_allowed(overtime, partition, inventory.configuration(last_seen));
  if (!has_overrun && !is_listed_by_sacctmgr(job)) {
    return;
  }
  model::mark_suspect(job, model::suspect::k_runaway);
  if (!limit) {
    model::set_run_unknown(job);
  } else if (overtime > 0) {
    model::shorten_run(job, overtime, arena);
  }
}

} // namespace tresor::derive
