#include "merge/suspect_merge.hpp"

#include "model/plausibility.hpp"
#include "model/run.hpp"
#include "model/suspect.hpp"

namespace tresor {
namespace {

// How much of the run is in doubt, the least first.
enum class SuspectExtent { none, one_date, length, whole_run };

SuspectExtent suspect_extent(const Job& job) {
  const Text fault = find_time_fault(job);
  if (!fault) {
    return SuspectExtent::none;
  }
  if (spoils(fault, SuspectPart::dates)) {
    return SuspectExtent::one_date;
  }
  return fault == suspect::k_elapsed_too_long ? SuspectExtent::length : SuspectExtent::whole_run;
}

// Whether the other record follows the job at least as far, so that its times can replace all of the job's.
bool can_replace_times(const Job& other, const Job& job) {
  if (!other.start) {
    return false;
  }
  if (is_open(other)) {
    return is_open(job) && (!never_started(other) || never_started(job));
  }
  return is_finished(other.state, other.end) && (known_time(other.end) || other.elapsed > 0 || never_started(other));
}

// What is left ranks below every source, and only fills the fields that the other record lacks.
Job without_times(Job job) {
  job.start = job.start_other = job.end = job.elapsed = job.suspended = job.checked_at = std::nullopt;
  job.suspensions = job.pieces = job.stamps = std::nullopt;
  job.origin = job.as_of = 0;
  return job;
}

} // namespace

std::optional<Job> without_outranked_times(const Job& job, const Job& other) {
  const SuspectExtent doubt = suspect_extent(job);
  if (doubt == SuspectExtent::none || doubt <= suspect_extent(other)) {
    return std::nullopt;
  }
  if (can_replace_times(other, job)) {
    return without_times(job);
  }
  // A record that was seen while the job ran still knows its start.
  if (never_started(other) || !known_time(other.start)) {
    return std::nullopt;
  }
  Job corrected = job;
  corrected.start = other.start;
  corrected.start_other = other.start_other;
  return suspect_extent(corrected) < doubt ? std::optional(corrected) : std::nullopt;
}

} // namespace tresor
