#include "model/plausibility.hpp"

#include "model/piece.hpp"
#include "model/run.hpp"
#include "model/suspect.hpp"
#include "slurm/tres.hpp"

#include <algorithm>

namespace tresor::model {
namespace {

// Local times are off by this much across a clock change.
constexpr int64_t k_clock_change = k_hour;

// How long before its Submit a job may seem to start. It allows for clocks and zones that disagree.
constexpr int64_t k_submit_tolerance = k_day;

bool is_elapsed_too_long(const Int& start, const Int& end, const Int& elapsed) {
  return start && end && *end >= *start && elapsed > *end - *start + k_clock_change;
}

bool is_overlong(const Piece& piece) {
  return is_elapsed_too_long(piece.span.from, piece.span.to, piece.elapsed);
}

// Whether the record gives a finished run a Start of 0. Otherwise that means that the job never started.
bool has_lost_its_start(const Job& job) {
  if (job.start != 0 || !known_time(job.end) || job.pieces || job.state == "REVOKED" ||
      !is_finished(job.state, job.end)) {
    return false;
  }
  if (job.elapsed) {
    return job.elapsed > 0;
  }
  const bool ran_to_its_end = job.state == "COMPLETED" || job.state == "TIMEOUT" || job.state == "OUT_OF_MEMORY";
  return ran_to_its_end && !first_known(job.node_list, job.tres_alloc).value_or("").empty();
}

bool has_run(const Job& job) {
  return !never_started(job) || has_lost_its_start(job);
}

// Whether its state says that it is over, and its End says that it is not.
bool has_lost_its_end(const Job& job) {
  return job.end == 0 && job.origin >= origin::k_jobcomp && is_finished(job.state, job.end);
}

// A record's times, without those that are 0 or only expected.
struct RecordedTimes {
  explicit RecordedTimes(const Job& job)
      : submit(known_time(job.submit)), start(known_time(job.start)), end(known_time(job.end)), elapsed(job.elapsed),
        suspended(job.suspended.value_or(0)) {
    if (end && job.origin < origin::k_text && !is_finished(job.state, job.end)) {
      end = std::nullopt;
    }
    if (has_lost_its_start(job)) {
      start = 0;
    }
  }

  Int start_by_elapsed() const { return end && elapsed ? Int(*end - *elapsed - suspended) : Int(); }

  bool is_from_unset_clock(const Int& time) const {
    return time && *time < k_earliest_slurm_time && std::max({submit, start, end}) >= k_earliest_slurm_time;
  }

  bool is_too_early(Instant run_start) const {
    return is_from_unset_clock(run_start) || (submit && run_start < *submit - k_submit_tolerance);
  }

  Int submit;
  Int start;
  Int end;
  Int elapsed;
  int64_t suspended;
};

Text fault_without_a_run(const Job& job, const RecordedTimes& times, Instant latest) {
  if (times.submit > latest) {
    return suspect::k_future;
  }
  if (times.end > latest && is_finished(job.state, job.end)) {
    return times.submit ? suspect::k_wrong_end : suspect::k_future;
  }
  return times.is_from_unset_clock(times.submit) ? Text(suspect::k_wrong_submit) : Text();
}

// For a start that is too early: Elapsed tells whether Start or Submit is the wrong one.
std::string_view fault_of_early_start(const RecordedTimes& times) {
  if (!times.start || !times.elapsed) {
    return suspect::k_start_before_submit;
  }
  if (const Int start = times.start_by_elapsed(); start && !times.is_too_early(*start)) {
    return suspect::k_wrong_start;
  }
  return times.is_from_unset_clock(times.start) ? suspect::k_start_before_submit : suspect::k_wrong_submit;
}

// The run cannot have ended before this moment.
Instant earliest_end(const RecordedTimes& times, const Int& start) {
  // sacct prints an Elapsed that it cannot compute as 0, so that settles nothing.
  if (start && times.elapsed > 0) {
    return *start + *times.elapsed;
  }
  if (start || times.end) {
    return *std::max(start, times.end);
  }
  return times.submit.value_or(k_earliest_slurm_time) + times.elapsed.value_or(0);
}

// For a record with a plausible start: the fault that leaves the length of its run unknown.
Text fault_of_end(const Job& job, const RecordedTimes& times) {
  if (times.elapsed > 0 || job.pieces || !times.start) {
    return std::nullopt;
  }
  // sacct prints a negative Elapsed as 0, so that settles nothing.
  if (times.end && times.end < times.start && !is_after_export_window(job)) {
    return suspect::k_end_before_start;
  }
  return !times.elapsed && has_lost_its_end(job) ? Text(suspect::k_no_end) : Text();
}

// For a record whose run is settled: the fault of a date that the run does not depend on.
Text fault_beside_the_run(const Job& job, const RecordedTimes& times, Instant latest) {
  const bool ends_early = times.start && times.end && *times.end < *times.start - k_clock_change && times.elapsed > 0;
  if (ends_early || (times.end > latest && is_finished(job.state, job.end))) {
    return suspect::k_wrong_end;
  }
  return times.is_from_unset_clock(times.submit) ? Text(suspect::k_wrong_submit) : Text();
}

Instant clock_of(const Job& job) {
  return job.checked_at.value_or(k_max_time);
}

// A copy without the values that the fault spoils.
Job with_plausible_times(Job job, std::string_view fault, Arena& arena) {
  const RecordedTimes times(job);
  if (is_elapsed_too_long(times.start, times.end, times.elapsed)) {
    job.elapsed = std::nullopt;
  }
  if (job.pieces) {
    std::vector<Piece> pieces = parse_pieces(*job.pieces);
    for (Piece& piece : pieces) {
      if (is_overlong(piece)) {
        job.elapsed = piece.elapsed = std::nullopt;
      }
    }
    job.pieces = arena.keep(format_pieces(pieces));
  }
  if (fault == suspect::k_wrong_start) {
    job.start = times.start_by_elapsed();
    job.pieces = std::nullopt;
  }
  if (fault == suspect::k_wrong_submit && never_started(job)) {
    job.submit = std::nullopt;
  }
  return job;
}

bool leaves_no_run(std::string_view fault) {
  return fault == suspect::k_future || fault == suspect::k_start_before_submit ||
         fault == suspect::k_end_before_start || fault == suspect::k_no_end;
}

template <typename Record>
bool is_implausible_value(const Record& record, Int Record::* field) {
  const int64_t value = (record.*field).value_or(0);
  if (field == &Record::alloc_cpus) {
    return value == 0;
  }
  if (field == &Record::energy_joules) {
    return is_placeholder(value);
  }
  if (field != &Record::total_cpu_us && field != &Record::user_cpu_us && field != &Record::system_cpu_us) {
    return false;
  }
  const Int cpus = first_known(slurm::tres_count(record.tres_alloc.value_or(""), "cpu"), record.alloc_cpus);
  const bool has_span = known_time(record.start) && record.end >= record.start;
  const Int seconds = has_span ? Int(*record.end - *record.start) : record.elapsed;
  return cpus > 0 && seconds && is_impossible_cpu_time(value, *cpus, *seconds);
}

} // namespace

Text find_time_fault(const Job& job, Instant clock) {
  const Instant latest = clock + k_future_tolerance;
  RecordedTimes times(job);
  if (!has_run(job)) {
    return fault_without_a_run(job, times, latest);
  }
  bool is_too_long = is_elapsed_too_long(times.start, times.end, times.elapsed);
  Instant end_of_pieces = k_min_time;
  for (const Piece& piece : job.pieces ? parse_pieces(*job.pieces) : std::vector<Piece>()) {
    is_too_long = is_too_long || is_overlong(piece);
    end_of_pieces = std::max(end_of_pieces, is_overlong(piece) ? piece.span.to : piece.charged().to);
  }
  if (is_too_long) {
    times.elapsed = std::nullopt;
  }

  Int start = first_known(times.start, times.start_by_elapsed());
  Text fault;
  if (start && times.is_too_early(*start)) {
    fault = fault_of_early_start(times);
    start = fault == suspect::k_wrong_start ? times.start_by_elapsed() : start;
  }
  if (std::max(earliest_end(times, start), end_of_pieces) > latest) {
    return suspect::k_future;
  }
  if (fault) {
    return fault;
  }
  if (const Text of_end = fault_of_end(job, times)) {
    return of_end;
  }
  return is_too_long ? Text(suspect::k_elapsed_too_long) : fault_beside_the_run(job, times, latest);
}

Text find_time_fault(const Job& job) {
  return find_time_fault(job, clock_of(job));
}

bool is_after_export_window(const Job& job) {
  // A job that is in the export was submitted before the window's end.
  return known_time(job.end) && job.end < job.start && job.elapsed == 0 && job.end >= job.submit;
}

bool has_no_end(const Job& job) {
  return is_open(job) || has_lost_its_end(job);
}

bool looks_like_runaway(const Job& job) {
  return job.time_limit_minutes > 0 && job.elapsed > *job.time_limit_minutes * k_minute + k_runaway_margin &&
         job.origin >= origin::k_text && has_no_end(job);
}

void derive_plausible_run(Job& job, Arena& arena) {
  const Text fault = find_time_fault(job);
  if (!fault) {
    derive_recorded_run(job, arena);
    return;
  }
  job.suspect = fault;
  if (leaves_no_run(*fault)) {
    job.started = has_run(job) ? 1 : 0;
    set_run_unknown(job);
    return;
  }
  Job plausible = with_plausible_times(job, *fault, arena);
  derive_recorded_run(plausible, arena);
  job.started = plausible.started;
  for (const JobColumn column : run_columns()) {
    column->copy(plausible, job);
  }
}

void set_run_unknown(Job& job) {
  const RecordedTimes times(job);
  const auto if_plausible = [&](const Int& time) {
    return time <= clock_of(job) + k_future_tolerance && !times.is_from_unset_clock(time) ? time : Int();
  };
  const Int submit = if_plausible(times.submit);
  const Int start = if_plausible(times.start);
  job.run_start = job.run_end = first_known(std::max(submit, start), if_plausible(times.end));
  job.run_gaps = std::nullopt;
  job.run_seconds = job.started == 0 ? Int(0) : Int();
}

bool is_implausible(const Job& job, Int Job::* field) {
  return is_implausible_value(job, field);
}

bool is_implausible(const Step& step, Int Step::* field) {
  return is_implausible_value(step, field);
}

bool is_impossible_cpu_time(int64_t used_us, int64_t cpus, int64_t run_seconds) {
  constexpr double k_microseconds = 1e6;
  return static_cast<double>(used_us) >
         2 * static_cast<double>(cpus) * static_cast<double>(run_seconds + 1) * k_microseconds;
}

bool is_placeholder(int64_t measurement) {
  constexpr int64_t k_above_any_measurement = int64_t{1} << 56;
  return measurement == UINT32_MAX || measurement == UINT32_MAX - 1 || measurement >= k_above_any_measurement;
}

} // namespace tresor::model
