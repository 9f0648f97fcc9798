#include "model/run.hpp"

#include "base/text.hpp"
#include "model/piece.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor {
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
    rest.push_back(whole.clipped_to({k_dawn, gap.from}));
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
  if (!job.start && job.end.value_or(0) != 0 && job.elapsed) {
    return *job.end - *job.elapsed - job.suspended.value_or(0);
  }
  return job.start;
}

// When it ended or was last seen.
Int last_moment(const Job& job, Instant start) {
  if (job.end.value_or(0) != 0) {
    return std::max(*job.end, start);
  }
  const bool is_running = job.state ? !is_finished(job.state, job.end) : job.end.has_value();
  return is_running ? Int(std::max(job.as_of.value_or(0), start)) : Int();
}

Int own_seconds(const Job& job, const Int& start) {
  const Int last = start ? last_moment(job, *start) : Int();
  if (job.elapsed || !last) {
    return job.elapsed;
  }
  return std::max<int64_t>(*last - *start - job.suspended.value_or(0), 0);
}

// A total that disagrees with the suspensions listed is settled at the end of the run.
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
  const bool is_open = job.end.value_or(0) == 0 && !is_finished(job.state, job.end) && job.start.value_or(0) != 0;
  if (is_open &&
      (job.elapsed || std::ranges::none_of(pieces, [&](const Piece& p) { return p.span.from == job.start; }))) {
    spans.push_back({*job.start, *job.start + own_seconds(job, job.start).value_or(0)});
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
  if (spans.size() > 1) {
    job.run_gaps = arena.keep(format_spans(without({*job.run_start, *job.run_end}, spans)));
  }
}

// Before 22.05, and under -T, a job that never started has Start = End.
bool never_started(const Job& job) {
  if (job.elapsed.value_or(0) > 0 || job.pieces) {
    return false;
  }
  const bool took_no_time = job.start ? job.start == job.end : job.elapsed == 0;
  const bool got_nothing = job.node_list ? job.node_list->empty() : !job.tres_alloc && job.state == "CANCELLED";
  return job.start == 0 || job.state == "PENDING" || (took_no_time && got_nothing);
}

} // namespace

std::vector<Window> parse_spans(std::string_view text) {
  Spans spans;
  while (!text.empty()) {
    const auto [from, to] = split_once(take_until(text, ','), '-');
    const Instant end = parse_int(to).value_or(0);
    spans.push_back({parse_int(from).value_or(0), end == 0 ? k_forever : end});
  }
  return spans;
}

std::string format_spans(std::span<const Window> spans) {
  std::string text;
  for (const Window& span : spans) {
    text += fmt::format("{}{}-{}", text.empty() ? "" : ",", span.from, span.to == k_forever ? 0 : span.to);
  }
  return text;
}

void derive_run(Job& job, Arena& arena) {
  job.started = never_started(job) ? 0 : 1;
  if (job.started == 0) {
    job.run_start = job.run_end = job.submit.value_or(0) != 0 ? job.submit : job.end.value_or(0) != 0 ? job.end : Int();
    job.run_seconds = 0;
    return;
  }
  const Int start = start_of(job) == 0 ? Int() : start_of(job);
  if (job.pieces) {
    set_run(job, start.value_or(0), spans_of_pieces(job), arena);
  } else if (start && !job.suspensions.value_or("").empty()) {
    set_run(job, *start, spans_between_suspensions(job, *start), arena);
  } else {
    job.run_seconds = own_seconds(job, start);
    job.run_start = start;
    job.run_end = start ? Int(*start + job.run_seconds.value_or(0)) : Int();
  }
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
  if (job.started != 1 || job.start.value_or(0) == 0 || job.pieces) {
    return run;
  }
  if (job.end.value_or(0) != 0) {
    return {*job.start, std::max(*job.end, run.to)};
  }
  const bool is_open = !job.suspensions.value_or("").empty() && !is_finished(job.state, job.end);
  return {*job.start, is_open ? std::max(job.as_of.value_or(0), run.to) : run.to + job.suspended.value_or(0)};
}

JobColumns held_columns() {
  JobColumns columns{&Job::started, &Job::start,     &Job::end,         &Job::state,
                     &Job::pieces,  &Job::suspended, &Job::suspensions, &Job::as_of};
  columns.append_range(run_columns());
  return columns;
}

Int seconds_run(const Step& step) {
  const bool has_ended = step.end.value_or(0) != 0;
  if (step.elapsed || step.start.value_or(0) == 0 || (!has_ended && is_finished(step.state, step.end))) {
    return step.elapsed;
  }
  const Instant last = has_ended ? *step.end : step.as_of.value_or(0);
  return std::max<int64_t>(last - *step.start - step.suspended.value_or(0), 0);
}

} // namespace tresor
