#include "merge/attempts.hpp"

#include "base/optional.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "merge/duplicates.hpp"
#include "merge/job_merge.hpp"
#include "merge/suspect_merge.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

namespace tresor::merge {
namespace {

// Steps start and log lines are written a little after their job's end.
constexpr int64_t k_after_end = k_minute;

// How well a row without Submit matches an attempt, the weakest first.
enum class Match {
  none,
  latest_attempt,  // The row has no dates, and sacct without -D shows the latest attempt.
  compatible,      // Nothing contradicts it.
  within_lifetime, // The row's time lies between the attempt's submission and its end.
  same_start_or_end,
};

bool has_time(const Int& time) {
  return known_time(time).has_value();
}

bool has_finished(const model::Job& job) {
  return model::is_finished(job.state, job.end);
}

// A local time in the hour that a clock change repeats has two readings.
bool share_a_reading(const Int& time, const Int& other, const Int& their_time, const Int& their_other) {
  return has_time(time) && (time == their_time || time == their_other || (other && other == their_time));
}

// From the first to the last moment at which the job is known to have existed.
Window lifetime(const model::Job& job) {
  const Instant first = first_known(known_time(job.submit), job.start).value_or(0);
  if (has_time(job.end)) {
    return {first, *job.end};
  }
  const Instant run_end = job.start.value_or(0) + job.elapsed.value_or(0) + job.suspended.value_or(0);
  return {first, job.elapsed ? run_end : std::max(run_end, job.as_of.value_or(0))};
}

// A moment at which the row's job was certainly alive.
Int moment_alive(const model::Job& row) {
  if (has_time(row.start) && row.start != row.end) {
    return row.start;
  }
  return row.start ? Int() : known_time(row.end);
}

Match match_by_moment(Instant moment, const model::Job& attempt) {
  const Window life = lifetime(attempt);
  if (moment < life.from) {
    return Match::none;
  }
  if (moment <= life.to) {
    return Match::within_lifetime;
  }
  const bool may_start_later = !has_time(attempt.start) && (!has_finished(attempt) || (!attempt.start && !attempt.end));
  return may_start_later ? Match::compatible : Match::none;
}

Match match_without_submit(const model::Job& row, const model::Job& attempt) {
  if (!have_same_ids(row, attempt) || differ(row.user, attempt.user)) {
    return Match::none;
  }
  const bool are_both_finished = has_finished(row) && has_finished(attempt);
  const bool states_agree = !are_both_finished || !differ(row.state, attempt.state);
  if (share_a_reading(row.start, row.start_other, attempt.start, attempt.start_other) ||
      (states_agree && has_time(row.end) && row.end == attempt.end)) {
    return Match::same_start_or_end;
  }
  const bool is_attempt_dated = lifetime(attempt).from != 0;
  const Int moment = moment_alive(row);
  if (moment && is_attempt_dated) {
    return states_agree ? match_by_moment(*moment, attempt) : Match::none;
  }
  if (moment && has_time(attempt.end)) {
    return Match::none;
  }
  if (states_agree && !(are_both_finished && differ(row.elapsed, attempt.elapsed))) {
    return Match::compatible;
  }
  return is_attempt_dated && !has_time(row.start) ? Match::latest_attempt : Match::none;
}

class AttemptMatcher {
public:
  AttemptMatcher(std::span<const InputRecord> records, Arena& arena) : m_records(records), m_arena(arena) {}

  std::vector<Attempt> run() {
    // Rows with Submit and both ids come first, in the order of time. They create the attempts that vaguer rows join.
    std::vector<size_t> order(m_records.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t place) {
      const model::Job& job = m_records[place].job;
      return std::tuple(job.stub.has_value(), !has_time(job.submit), !job.id || !job.base_id, !has_time(job.start),
                        job.start, job.end, job.state, job.elapsed);
    });
    for (const size_t place : order) {
      if (m_records[place].job.stub) {
        place_stub(m_records[place]);
      } else {
        place_row(place);
      }
    }
    refuse_zone_shifts(m_records, m_attempts);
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
  // A scrontab job has an attempt for each of its runs, too many to try one by one.
  Attempt* attempt_by_submit(const model::Job& row) {
    for (const Int& reading : {row.submit, row.submit_other}) {
      const auto found = m_by_submit.find(reading.value_or(0));
      if (found == m_by_submit.end()) {
        continue;
      }
      for (const size_t place : found->second) {
        Attempt& attempt = m_attempts[place];
        if (have_same_ids(row, attempt.job) &&
            share_a_reading(row.submit, row.submit_other, attempt.job.submit, attempt.job.submit_other)) {
          return &attempt;
        }
      }
    }
    return nullptr;
  }

  // A wrong Submit cannot identify an attempt, so the corrected record is recognised by its start.
  Attempt* attempt_with_other_submit(const model::Job& row) {
    const auto [first, last] = m_by_start.equal_range(row.start.value_or(0));
    for (const auto& [start, place] : std::ranges::subrange(first, last)) {
      const model::Job& known = m_attempts[place].job;
      if (have_same_ids(row, known) && !differ(row.user, known.user) &&
          (has_suspect_submit(row) || has_suspect_submit(known))) {
        return &m_attempts[place];
      }
    }
    return nullptr;
  }

  Attempt* find_attempt(const model::Job& row) {
    if (!has_time(row.submit)) {
      return best_match(row);
    }
    Attempt* attempt = attempt_by_submit(row);
    return attempt != nullptr ? attempt : attempt_with_other_submit(row);
  }

  // Returns the attempt that matches best, and the latest one on a tie. Null if none matches.
  Attempt* best_match(const model::Job& row) {
    Attempt* best = nullptr;
    std::pair best_rank{Match::latest_attempt, k_min_time};
    for (Attempt& attempt : m_attempts) {
      if (const std::pair rank(match_without_submit(row, attempt.job), lifetime(attempt.job).from); rank > best_rank) {
        best = &attempt;
        best_rank = rank;
      }
    }
    return best;
  }

  void place_row(size_t place) {
    const InputRecord& record = m_records[place];
    Attempt* attempt = find_attempt(record.job);
    if (attempt == nullptr) {
      attempt = &m_attempts.emplace_back(record.job);
    } else {
      attempt->job = merge_jobs(attempt->job, record.job, m_arena);
    }
    attempt->steps.append(record.steps);
    attempt->inputs.push_back(place);
    const auto attempt_place = static_cast<size_t>(attempt - m_attempts.data());
    for (const Int& reading : {record.job.submit, record.job.submit_other}) {
      if (has_time(reading)) {
        m_by_submit[*reading].insert(attempt_place);
      }
    }
    if (m_records.size() > 1 && has_time(record.job.start)) {
      m_by_start.emplace(*record.job.start, attempt_place);
    }
  }

  // Returns the latest attempt that was alive at the moment, or the stub if there is none.
  Attempt& attempt_at(const model::Job& owner, const Int& moment) {
    Attempt* best = nullptr;
    for (Attempt& attempt : m_attempts) {
      const Window life = lifetime(attempt.job);
      const bool has_ended = has_finished(attempt.job) && has_time(attempt.job.end);
      const bool is_alive =
          !has_time(moment) || (life.from <= *moment && (!has_ended || *moment <= life.to + k_after_end));
      if (have_same_ids(owner, attempt.job) && is_alive && (best == nullptr || life.from > lifetime(best->job).from)) {
        best = &attempt;
      }
    }
    if (best != nullptr) {
      return *best;
    }
    model::Job& stub = m_stub.job;
    stub.stub = 1;
    for (const auto id : {&model::Job::id, &model::Job::base_id, &model::Job::array_task, &model::Job::het_offset}) {
      stub.*id = std::max(stub.*id, owner.*id);
    }
    return m_stub;
  }

  void place_stub(const InputRecord& stub) {
    for (const model::Step& step : stub.steps) {
      attempt_at(stub.job, step.start).steps.push_back(step);
    }
  }

  // Every event is assigned afresh, because the attempt that it belongs to may have arrived only now.
  void place_events() {
    std::map<Attempt*, std::set<std::string_view>> events;
    for (const InputRecord& record : m_records) {
      for (const std::string_view event : split(record.job.timeline.value_or(""), ',')) {
        events[&attempt_at(record.job, parse_int(split_once(event, ':').first))].insert(event);
      }
    }
    for (Attempt& attempt : m_attempts) {
      attempt.job.timeline = std::nullopt;
    }
    for (const auto& [attempt, own] : events) {
      attempt->job.timeline = m_arena.keep(fmt::to_string(fmt::join(own, ",")));
    }
  }

  std::span<const InputRecord> m_records;
  Arena& m_arena;
  std::vector<Attempt> m_attempts;
  std::map<Instant, std::set<size_t>> m_by_submit; // Places in m_attempts, under each reading of their submit time.
  std::multimap<Instant, size_t> m_by_start;
  Attempt m_stub;
};

} // namespace

std::vector<Attempt> merge_into_attempts(std::span<const InputRecord> records, Arena& arena) {
  return AttemptMatcher(records, arena).run();
}

} // namespace tresor::merge
