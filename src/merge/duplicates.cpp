#include "merge/duplicates.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/run.hpp"

#include <algorithm>
#include <set>

namespace tresor::merge {
namespace {

constexpr int64_t k_widest_zone_shift = 26 * k_hour;

bool is_zone_shift(int64_t seconds) {
  return seconds % (15 * k_minute) == 0 && std::abs(seconds) <= k_widest_zone_shift;
}

// After these states, Slurm runs a job again under the same id.
bool may_run_again(const model::Job& job) {
  return !job.state || job.state == "REQUEUED" || job.state == "NODE_FAIL" || job.state == "PREEMPTED" ||
         job.state == "RESIZING";
}

bool is_final_run(const model::Job& job) {
  return known_time(job.submit) && known_time(job.start) && known_time(job.end) && !may_run_again(job);
}

bool is_shifted_copy(const model::Job& earlier, const model::Job& later) {
  const int64_t shift = *later.submit - *earlier.submit;
  return is_zone_shift(shift) && *later.start - *earlier.start == shift && *later.end - *earlier.end == shift &&
         earlier.state == later.state && have_same_ids(earlier, later) && !differ(earlier.user, later.user);
}

// scrontab submits a job again as it ends, and holds it until its next turn. So each attempt lives for one period, and
// spends part of it waiting.
bool follow_a_schedule(const model::Job& earlier, const model::Job& later) {
  constexpr int64_t k_scheduling_delay = 2 * k_minute;
  const int64_t period = *earlier.end - *earlier.submit;
  const int64_t shift = *later.submit - *earlier.submit;
  if (earlier.start <= earlier.submit || period <= 0) {
    return false;
  }
  const bool is_held_until_a_minute = earlier.eligible > earlier.submit && *earlier.eligible % k_minute == 0;
  const int64_t nearest_period = (period + k_minute / 2) / k_minute * k_minute;
  const bool is_next_turn = period <= shift && shift - period <= k_scheduling_delay;
  const bool mostly_waits = *earlier.start - *earlier.submit > *earlier.end - *earlier.start;
  return is_held_until_a_minute || is_next_turn ||
         (mostly_waits && nearest_period >= 5 * k_minute && nearest_period == period && shift % period == 0);
}

// Whether one source shows that the id ran to its end more than once, as a scrontab job's does.
bool is_recurring(std::span<const InputRecord> records, std::span<const Attempt> attempts) {
  std::set<std::pair<uint32_t, bool>> earlier_sources;
  for (const Attempt& attempt : attempts) {
    if (!is_final_run(attempt.job)) {
      continue;
    }
    std::set<std::pair<uint32_t, bool>> sources;
    for (const size_t input : attempt.inputs) {
      sources.emplace(records[input].source, records[input].is_stored);
    }
    earlier_sources.merge(sources);
    if (!sources.empty()) {
      return true;
    }
  }
  return false;
}

bool are_separate_runs(const model::Job& earlier, const model::Job& later, bool is_recurring_id) {
  const bool are_read_without_a_zone = earlier.origin >= model::origin::k_json && later.origin >= model::origin::k_json;
  if (are_read_without_a_zone || differ(earlier.db_index, later.db_index) || differ(earlier.restarts, later.restarts)) {
    return true;
  }
  const bool overlap = later.submit < earlier.end;
  return !overlap && (is_recurring_id || follow_a_schedule(earlier, later));
}

[[noreturn]] void refuse_shifted(const model::Job& row, const model::Job& stored) {
  const int64_t shift = *row.submit - *stored.submit;
  throw Error("job {} is already there with all its times {} {}, so two sources were read in different time zones; "
              "give --tz the zone in which sacct printed these times",
              model::job_label(row), format_duration(std::abs(shift)), shift > 0 ? "earlier" : "later");
}

} // namespace

bool have_same_ids(const model::Job& left, const model::Job& right) {
  if (left.id && right.id) {
    return left.id == right.id;
  }
  return left.base_id && left.base_id == right.base_id && left.array_task == right.array_task &&
         left.het_offset == right.het_offset;
}

bool is_same_run(const model::Job& left, const model::Job& right) {
  if (left.stub || right.stub || !have_same_ids(left, right) || model::never_started(left) ||
      model::never_started(right) || differ(left.user, right.user) || differ(left.account, right.account) ||
      differ(left.node_list, right.node_list)) {
    return false;
  }
  Int shift;
  for (const auto time : {&model::Job::submit, &model::Job::start, &model::Job::end}) {
    if (known_time(left.*time) && known_time(right.*time)) {
      const Int difference = *(left.*time) - *(right.*time);
      if (differ(shift, difference)) {
        return false;
      }
      shift = difference;
    }
  }
  return shift ? is_zone_shift(*shift) : left.elapsed > 0 && left.elapsed == right.elapsed;
}

void refuse_zone_shifts(std::span<const InputRecord> records, std::span<const Attempt> attempts) {
  if (attempts.size() < 2) {
    return;
  }
  std::vector<const Attempt*> runs;
  for (const Attempt& attempt : attempts) {
    if (is_final_run(attempt.job)) {
      runs.push_back(&attempt);
    }
  }
  std::ranges::sort(runs, {}, [](const Attempt* run) { return *run->job.submit; });
  const bool is_recurring_id = is_recurring(records, attempts);
  const auto is_stored = [&](const Attempt& attempt) {
    return std::ranges::any_of(attempt.inputs, [&](size_t input) { return records[input].is_stored; });
  };
  for (auto first = runs.begin(); first != runs.end(); ++first) {
    const model::Job& earlier = (*first)->job;
    // The runs of a recurring job can be copies only if they overlap.
    const Instant last_submit =
        std::min(*earlier.submit + k_widest_zone_shift, is_recurring_id ? *earlier.end : k_max_time);
    for (auto second = first + 1; second != runs.end() && (*second)->job.submit <= last_submit; ++second) {
      const model::Job& later = (*second)->job;
      if (!is_shifted_copy(earlier, later) || (is_stored(**first) && is_stored(**second)) ||
          are_separate_runs(earlier, later, is_recurring_id)) {
        continue;
      }
      if (is_stored(**second)) {
        refuse_shifted(earlier, later);
      }
      refuse_shifted(later, earlier);
    }
  }
}

} // namespace tresor::merge
