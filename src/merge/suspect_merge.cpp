#include "merge/suspect_merge.hpp"

#include "model/plausibility.hpp"
#include "model/run.hpp"
#include "model/suspect.hpp"

namespace tresor::merge {
namespace {

// How much of the run is in doubt, the least first.
enum class SuspectExtent { none, one_date, length, whole_run };

SuspectExtent suspect_extent(const model::Job& job) {
  const Text fault = model::find_time_fault(job);
  if (!fault) {
    return SuspectExtent::none;
  }
  if (model::concerns(fault, model::SuspectPart::dates)) {
    return SuspectExtent::one_date;
  }
  return fault == model::suspect::k_elapsed_too_long ? SuspectExtent::length : SuspectExtent::whole_run;
}

// Whether the other record follows the job at least as far, so that its times can replace all of the job's.
bool can_replace_times(const model::Job& other, const model::Job& job) {
  if (!other.start) {
    return false;
  }
  if (model::is_open(other)) {
    return model::is_open(job) && (!model::never_started(other) || model::never_started(job));
  }
  return model::is_finished(other.state, other.end) &&
         (known_time(other.end) || other.elapsed > 0 || model::never_started(other));
}

// What is left ranks below every source, and only fills the fields that the other record lacks.
model::Job without_times(model::Job job) {
  job.start = job.start_other = job.end = job.elapsed = job.suspended = job.checked_at = std::nullopt;
  job.suspensions = job.pieces = job.stamps = std::nullopt;
  job.origin = job.as_of = 0;
  return job;
}

} // namespace

bool has_suspect_submit(const model::Job& job) {
  const Text fault = model::find_time_fault(job);
  return fault == model::suspect::k_wrong_submit || fault == model::suspect::k_start_before_submit;
}

std::optional<model::Job> without_outranked_times(const model::Job& job, const model::Job& other) {
  const SuspectExtent doubt = suspect_extent(job);
  if (doubt == SuspectExtent::none || doubt <= suspect_extent(other)) {
    return std::nullopt;
  }
  if (can_replace_times(other, job)) {
    return without_times(job);
  }
  // A record that was seen while the job ran still knows its start.
  if (model::never_started(other) || !known_time(other.start)) {
    return std::nullopt;
  }
  model::Job corrected = job;
  corrected.start = other.start;
  corrected.start_other = other.start_other;
  return suspect_extent(corrected) < doubt ? std::optional(corrected) : std::nullopt;
}

} // namespace tresor::merge
