#include "model/run.hpp"

#include "base/text.hpp"
#include "model/piece.hpp"
#include "model/suspect.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::model {
namespace {

using Spans = std::vector<Window>;

int64_t total_seconds(const Spans& spans) {
  int64_t seconds = 0;
  for (const Window& span : spans) {
    seconds += span.seconds();
  }
  return seconds;
}

Spans united(Spans spans) {
  std::ranges::sort(spans);
  Spans result;
  for (const Window& span : spans) {
    if (!result.empty() && span.from <= result.back().to) {
      result.back().to = std::max(result.back().to, span.to);
    } else if (span.seconds() > 0) {
      result.push_back(span);
    }
  }
  return result;
}

Spans without(Window whole, Spans gaps) {
  Spans rest;
  for (const Window& gap : united(std::move(gaps))) {
    rest.push_back(whole.clipped_to({k_min_time, gap.from}));
    whole.from = std::max(whole.from, gap.to);
  }
  rest.push_back(whole);
  std::erase_if(rest, [](const Window& span) { return span.seconds() == 0; });
  return rest;
}

// Takes seconds off the end.
void shorten(Spans& spans, int64_t seconds) {
  for (; seconds > 0 && !spans.empty() && spans.back().seconds() <= seconds; spans.pop_back()) {
    seconds -= spans.back().seconds();
  }
  if (seconds > 0 && !spans.empty()) {
    spans.back().to -= seconds;
  }
}

Int start_of(const Job& job) {
  if (!job.start && known_time(job.end) && job.elapsed) {
    return known_time(*job.end - *job.elapsed - job.suspended.value_or(0));
  }
  return known_time(job.start);
}

// When it ended or was last seen.
Int last_moment(const Job& job, Instant start) {
  if (known_time(job.end)) {
    return std::max(*job.end, start);
  }
  return is_open(job) ? Int(std::max(job.as_of.value_or(0), start)) : Int();
}

// By Elapsed, else by its times.
Int recorded_seconds(const Job& job, const Int& start) {
  const Int last = start && !job.elapsed ? last_moment(job, *start) : Int();
  if (!last) {
    return job.elapsed;
  }
  return std::max<int64_t>(*last - *start - job.suspended.value_or(0), 0);
}

// If Elapsed or the total of suspension disagrees with the listed suspensions, the end of the run is adjusted.
Spans spans_between_suspensions(const Job& job, Instant start) {
  const Window whole{start, last_moment(job, start).value_or(start)};
  Spans spans = without(whole, parse_spans(*job.suspensions));
  const int64_t listed = total_seconds(spans);
  const int64_t wanted = job.elapsed.value_or(std::min(listed, whole.seconds() - job.suspended.value_or(0)));
  shorten(spans, listed - wanted);
  return wanted <= listed ? spans : Spans{{start, start + wanted}};
}

Spans spans_of_pieces(const Job& job) {
  const std::vector<Piece> pieces = parse_pieces(*job.pieces);
  Spans spans;
  for (const Piece& piece : pieces) {
    spans.push_back(piece.charged());
  }
  const bool is_running = !known_time(job.end) && !is_finished(job.state, job.end) && known_time(job.start);
  const auto starts_with_job = [&](const Piece& piece) { return piece.span.from == job.start; };
  if (is_running && (job.elapsed || std::ranges::none_of(pieces, starts_with_job))) {
    spans.push_back({*job.start, *job.start + recorded_seconds(job, job.start).value_or(0)});
  }
  spans = united(std::move(spans));
  if (std::ranges::none_of(pieces, [](const Piece& piece) { return piece.elapsed.has_value(); })) {
    shorten(spans, job.suspended.value_or(0));
  }
  return spans;
}

void set_run(Job& job, Instant start, const Spans& spans, Arena& arena) {
  job.run_start = spans.empty() ? start : spans.front().from;
  job.run_end = spans.empty() ? start : spans.back().to;
  job.run_seconds = total_seconds(spans);
  job.run_gaps = std::nullopt;
  if (spans.size() > 1) {
    job.run_gaps = arena.keep(format_spans(without({*job.run_start, *job.run_end}, spans)));
  }
}

bool has_suspect_times(const Job& job) {
  return concerns(job.suspect, SuspectPart::run_time) || concerns(job.suspect, SuspectPart::dates);
}

} // namespace

std::vector<Window> parse_spans(std::string_view text) {
  Spans spans;
  while (!text.empty()) {
    const auto [from, to] = split_once(take_until(text, ','), '-');
    const Instant end = parse_int(to).value_or(0);
    spans.push_back({parse_int(from).value_or(0), end == 0 ? k_max_time : end});
  }
  return spans;
}

std::string format_spans(std::span<const Window> spans) {
  std::string text;
  for (const Window& span : spans) {
    text += fmt::format("{}{}-{}", text.empty() ? "" : ",", span.from, span.to == k_max_time ? 0 : span.to);
  }
  return text;
}

bool never_started(const Job& job) {
  // A federation's origin copies the times of the job that another cluster ran.
  if (job.state == "REVOKED") {
    return true;
  }
  if (job.elapsed > 0 || job.pieces) {
    return false;
  }
  if (job.start == 0 || job.state == "PENDING") {
    return true;
  }
  // Before 22.05, and under -T, a job that never started has Start = End.
  const bool took_no_time = job.start ? job.start == job.end : job.elapsed == 0;
  const bool got_nothing = job.node_list ? job.node_list->empty() : !job.tres_alloc && job.state == "CANCELLED";
  return took_no_time && got_nothing;
}

bool is_open(const Job& job) {
  return (job.state || job.end) && !is_finished(job.state, job.end);
}

void derive_recorded_run(Job& job, Arena& arena) {
  job.started = never_started(job) ? 0 : 1;
  if (job.started == 0) {
    job.run_start = job.run_end = first_known(known_time(job.submit), known_time(job.end));
    job.run_seconds = 0;
    return;
  }
  const Int start = start_of(job);
  if (job.pieces) {
    set_run(job, start.value_or(0), spans_of_pieces(job), arena);
  } else if (start && !job.suspensions.value_or("").empty()) {
    set_run(job, *start, spans_between_suspensions(job, *start), arena);
  } else {
    job.run_seconds = recorded_seconds(job, start);
    job.run_start = start;
    job.run_end = start ? Int(*start + job.run_seconds.value_or(0)) : Int();
  }
}

void shorten_run(Job& job, int64_t seconds, Arena& arena) {
  if (!job.run_start) {
    job.run_seconds = job.run_seconds.value_or(0) - seconds;
    return;
  }
  Spans spans = run_spans(job);
  shorten(spans, seconds);
  set_run(job, *job.run_start, spans, arena);
}

Job with_slurm_run(Job job, Arena& arena) {
  if (job.started != 1 || !has_suspect_times(job)) {
    return job;
  }
  if (known_time(job.start) && known_time(job.end)) {
    job.elapsed = std::nullopt; // Slurm's database has only the times.
  }
  job.suspect = job.run_gaps = std::nullopt;
  derive_recorded_run(job, arena);
  return job;
}

JobColumns run_columns() {
  return {&Job::run_start, &Job::run_end, &Job::run_gaps, &Job::run_seconds};
}

std::vector<Window> run_spans(const Job& job) {
  return job.run_start ? without({*job.run_start, *job.run_end}, parse_spans(job.run_gaps.value_or(""))) : Spans();
}

int64_t seconds_run(const Job& job, Window window) {
  if (!job.run_start) {
    return window.is_everything() ? job.run_seconds.value_or(0) : 0;
  }
  int64_t seconds = window.clipped_to({*job.run_start, *job.run_end}).seconds();
  for (const Window& gap : parse_spans(job.run_gaps.value_or(""))) {
    seconds -= window.clipped_to(gap).seconds();
  }
  return seconds;
}

Window held_span(const Job& job) {
  const Window run{job.run_start.value_or(0), job.run_end.value_or(0)};
  if (job.started != 1 || !known_time(job.start) || job.pieces || has_suspect_times(job)) {
    return run;
  }
  if (known_time(job.end)) {
    return {*job.start, std::max(*job.end, run.to)};
  }
  if (!job.suspensions.value_or("").empty() && !is_finished(job.state, job.end)) {
    return {*job.start, std::max(job.as_of.value_or(0), run.to)};
  }
  return {*job.start, run.to + job.suspended.value_or(0)};
}

JobColumns held_columns() {
  JobColumns columns{&Job::started,   &Job::start,       &Job::end,   &Job::state,   &Job::pieces,
                     &Job::suspended, &Job::suspensions, &Job::as_of, &Job::elapsed, &Job::suspect};
  columns.append_range(run_columns());
  return columns;
}

Int seconds_run(const Step& step) {
  const bool has_ended = known_time(step.end).has_value();
  if (step.elapsed || !known_time(step.start) || (!has_ended && is_finished(step.state, step.end))) {
    return step.elapsed;
  }
  const Instant last = has_ended ? *step.end : step.as_of.value_or(0);
  return std::max<int64_t>(last - *step.start - step.suspended.value_or(0), 0);
}

} // namespace tresor::model
