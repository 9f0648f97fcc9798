#include "ingest/row_evidence.hpp"

#include "base/optional.hpp"
#include "derive/gpu_tracking.hpp"
#include "model/plausibility.hpp"
#include "slurm/tres.hpp"

#include <algorithm>

namespace tresor::ingest {
namespace {

// Typed entries alone do not show that GPUs of other types were tracked.
bool shows_gpu_total(const Text& tres) {
  return tres && slurm::tres_count(*tres, slurm::k_gpu);
}

// A waiting job's Start is only expected.
Int actual_start(const model::Job& job) {
  return job.state == "PENDING" ? Int() : known_time(job.start);
}

} // namespace

Instant latest_moment(const model::Job& job) {
  Instant latest = job.submit.value_or(0);
  if (const Int start = actual_start(job)) {
    latest = std::max(latest, *start + job.elapsed.value_or(0));
  }
  if (job.origin >= model::origin::k_text || model::is_finished(job.state, job.end)) {
    latest = std::max(latest, job.end.value_or(0));
  }
  return latest;
}

Instant latest_plausible_moment(const model::Job& job, std::span<const model::Step> steps, Instant clock) {
  if (model::looks_like_runaway(job)) {
    return 0;
  }
  const auto if_possible = [&](const Int& time) {
    return time <= clock + model::k_future_tolerance ? time.value_or(0) : 0;
  };
  Instant latest = if_possible(latest_moment(job));
  for (const model::Step& step : steps) {
    latest = std::max({latest, if_possible(step.start), if_possible(step.end)});
  }
  return latest;
}

Instant moment_showing_gpus(const model::Job& job) {
  const Int start = actual_start(job);
  const Int end = known_time(job.end);
  if (job.origin < model::origin::k_text) {
    return shows_gpu_total(job.tres_alloc) ? start.value_or(k_max_time) : k_max_time;
  }
  if (shows_gpu_total(job.tres_alloc) || shows_gpu_total(job.tres_alloc_part)) {
    return first_known(start, end).value_or(job.submit ? k_max_time : derive::k_unknown_date);
  }
  // A job that waited across the restart that turned tracking on may show GPUs in its request too.
  if (!start && end && shows_gpu_total(job.tres_req)) {
    return std::max(*end, known_time(job.submit).value_or(k_max_time));
  }
  return k_max_time;
}

} // namespace tresor::ingest
