#include "store/attempts.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "store/job_merge.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/ranges.h>

namespace tresor {
namespace {

// Steps start and log lines are written a little after their job's end.
constexpr int64_t k_after_end = k_minute;

bool has_time(const Int& time) {
  return time.value_or(0) != 0;
}

bool is_over(const Job& job) {
  return is_finished(job.state, job.end);
}

template <typename Optional>
bool differ(const Optional& left, const Optional& right) {
  return left && right && left != right;
}

bool share_a_reading(const Int& time, const Int& other, const Int& their_time, const Int& their_other) {
  return has_time(time) && (time == their_time || time == their_other || (other && other == their_time));
}

bool have_same_ids(const Job& left, const Job& right) {
  if (left.id && right.id) {
    return left.id == right.id;
  }
  return left.base_id && left.base_id == right.base_id && left.array_task == right.array_task &&
         left.het_offset == right.het_offset;
}

// From the first to the last moment that is known of it.
Window life_of(const Job& job) {
  const Instant first = has_time(job.submit) ? *job.submit : job.start.value_or(0);
  const Instant run_to = job.start.value_or(0) + job.elapsed.value_or(0) + job.suspended.value_or(0);
  return {first, has_time(job.end) ? *job.end : std::max(run_to, job.elapsed ? 0 : job.as_of.value_or(0))};
}

// How well a row without Submit fits an attempt; 0 if it cannot be that one.
int fit(const Job& row, const Job& attempt) {
  if (!have_same_ids(row, attempt) || differ(row.user, attempt.user)) {
    return 0;
  }
  const bool ends_alike = !is_over(row) || !is_over(attempt) || !differ(row.state, attempt.state);
  if (share_a_reading(row.start, row.start_other, attempt.start, attempt.start_other) ||
      (ends_alike && has_time(row.end) && row.end == attempt.end)) {
    return 4;
  }
  const Window life = life_of(attempt);
  const bool has_run = has_time(row.start) && row.start != row.end;
  const Int moment = has_run ? row.start : has_time(row.end) && !row.start ? row.end : Int();
  if (moment && life.from != 0) {
    const bool may_start_later = !has_time(attempt.start) && (!is_over(attempt) || (!attempt.start && !attempt.end));
    return !ends_alike || *moment < life.from ? 0 : *moment <= life.to ? 3 : may_start_later ? 2 : 0;
  }
  if (moment && has_time(attempt.end)) {
    return 0;
  }
  // One of the two has no dates. sacct without -D shows the latest attempt, so that one is the fallback.
  const bool agree = ends_alike && !(is_over(row) && is_over(attempt) && differ(row.elapsed, attempt.elapsed));
  return agree ? 2 : life.from != 0 && !has_time(row.start) ? 1 : 0;
}

void refuse_if_shifted(const Job& row, const Job& stored) {
  const int64_t shift = *row.submit - stored.submit.value_or(0);
  const bool is_zone_offset = shift % (15 * k_minute) == 0 && std::abs(shift) <= 26 * k_hour;
  const bool may_run_again = row.state == "REQUEUED" || row.state == "NODE_FAIL" || row.state == "PREEMPTED" ||
                             row.state == "RESIZING" || !row.state;
  if (is_zone_offset && !may_run_again && row.state == stored.state && have_same_ids(row, stored) &&
      !differ(row.user, stored.user) && has_time(row.start) && has_time(row.end) && stored.start && stored.end &&
      *row.start - *stored.start == shift && *row.end - *stored.end == shift) {
    throw Error("job {} is already there with all its times {} {}, so two sources were read in different time zones; "
                "give --tz the zone in which sacct printed these times",
                job_label(row), format_duration(std::abs(shift)), shift > 0 ? "earlier" : "later");
  }
}

class Matcher {
public:
  Matcher(std::span<const View> views, Arena& arena) : m_views(views), m_arena(arena) {}

  std::vector<Attempt> run() {
    // The best identified come first, then in the order of time, so that each finds what it belongs to.
    std::vector<size_t> order(m_views.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t place) {
      const Job& job = m_views[place].job;
      return std::tuple(job.stub.has_value(), !has_time(job.submit), !job.id || !job.base_id, !has_time(job.start),
                        job.start, job.end, job.state, job.elapsed);
    });
    for (const size_t place : order) {
      if (m_views[place].job.stub) {
        place_stub(m_views[place]);
      } else {
        place_row(place);
      }
    }
    place_events();
    if (m_stub.job.stub) {
      m_attempts.push_back(std::move(m_stub));
    }
    for (Attempt& attempt : m_attempts) {
      merge_steps(attempt.steps, m_arena);
    }
    return std::move(m_attempts);
  }

private:
  Attempt* attempt_for(const Job& row) {
    Attempt* best = nullptr;
    std::pair<int, Instant> best_fit{1, k_dawn};
    for (Attempt& attempt : m_attempts) {
      if (has_time(row.submit)) {
        if (have_same_ids(row, attempt.job) &&
            share_a_reading(row.submit, row.submit_other, attempt.job.submit, attempt.job.submit_other)) {
          return &attempt;
        }
      } else if (const std::pair this_fit(fit(row, attempt.job), life_of(attempt.job).from); this_fit > best_fit) {
        best = &attempt;
        best_fit = this_fit;
      }
    }
    return best;
  }

  void place_row(size_t place) {
    const View& view = m_views[place];
    Attempt* attempt = attempt_for(view.job);
    if (attempt == nullptr) {
      for (const Attempt& other : m_attempts) {
        if (has_time(view.job.submit) && (!view.is_stored || !m_views[other.views[0]].is_stored)) {
          view.is_stored ? refuse_if_shifted(other.job, view.job) : refuse_if_shifted(view.job, other.job);
        }
      }
      m_attempts.push_back({view.job, view.steps, {place}});
      return;
    }
    attempt->job = merge_jobs(std::array<const Job*, 2>{&attempt->job, &view.job}, m_arena);
    attempt->steps.append_range(view.steps);
    attempt->views.push_back(place);
  }

  // The latest attempt that was alive at the moment, or failing that the stub.
  Attempt& attempt_at(const Job& owner, const Int& moment) {
    Attempt* best = nullptr;
    for (Attempt& attempt : m_attempts) {
      const Window life = life_of(attempt.job);
      const bool has_ended = is_over(attempt.job) && has_time(attempt.job.end);
      const bool is_alive =
          !has_time(moment) || (life.from <= *moment && (!has_ended || *moment <= life.to + k_after_end));
      if (have_same_ids(owner, attempt.job) && is_alive && (best == nullptr || life.from > life_of(best->job).from)) {
        best = &attempt;
      }
    }
    if (best != nullptr) {
      return *best;
    }
    Job& stub = m_stub.job;
    stub.stub = 1;
    for (const auto id : {&Job::id, &Job::base_id, &Job::array_task, &Job::het_offset}) {
      stub.*id = std::max(stub.*id, owner.*id);
    }
    return m_stub;
  }

  void place_stub(const View& stub) {
    for (const Step& step : stub.steps) {
      attempt_at(stub.job, step.start).steps.push_back(step);
    }
  }

  // All events are handed out again, because a later attempt may only now have arrived.
  void place_events() {
    std::map<Attempt*, std::set<std::string_view>> events;
    for (const View& view : m_views) {
      for (const std::string_view event : split(view.job.timeline.value_or(""), ',')) {
        events[&attempt_at(view.job, parse_int(split_once(event, ':').first))].insert(event);
      }
    }
    for (Attempt& attempt : m_attempts) {
      attempt.job.timeline = std::nullopt;
    }
    for (const auto& [attempt, own] : events) {
      attempt->job.timeline = m_arena.keep(fmt::to_string(fmt::join(own, ",")));
    }
  }

  std::span<const View> m_views;
  Arena& m_arena;
  std::vector<Attempt> m_attempts;
  Attempt m_stub;
};

} // namespace

std::vector<Attempt> merge_into_attempts(std::span<const View> views, Arena& arena) {
  return Matcher(views, arena).run();
}

} // namespace tresor
