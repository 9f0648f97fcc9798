#include "model/coverage_evidence.hpp"

#include "base/calendar.hpp"
#include "model/reported_usage.hpp"

#include <algorithm>
#include <ranges>

namespace tresor::model {
namespace {

// Before Slurm was written.
constexpr Instant k_earliest_plausible_time = 1'000'000'000;

// Held jobs and refused submissions leave a few ids unused, so a pattern in fewer jobs than this means nothing.
constexpr int64_t k_fewest_telling_jobs = 20;

// Up to Slurm 24.05, DBIndex counts the rows of the job table from 1, in steps of a few under Galera. Later it is a
// random SLUID.
constexpr int64_t k_highest_first_db_index = 10;
constexpr int64_t k_lowest_sluid = int64_t{1} << 40;

Window day_around(Instant moment, const Zone& zone) {
  return period_around(moment, CalendarUnit::day, zone);
}

} // namespace

void CoverageEvidence::CommonValue::add(const Text& text) {
  if (differs || !text || text->empty()) {
    return;
  }
  if (!value) {
    value = *text;
  }
  differs = *value != *text;
}

void CoverageEvidence::CommonValue::add(const CommonValue& other) {
  add(Text(other.value));
  differs = differs || other.differs;
}

void CoverageEvidence::IdRange::add(const IdRange& other) {
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  earliest_end = std::min(earliest_end, other.earliest_end);
}

void CoverageEvidence::UnnumberedTasks::add(const UnnumberedTasks& other) {
  count += other.count;
  submit = std::min(submit, other.submit);
  last_start = std::max(last_start, other.last_start);
}

JobColumns CoverageEvidence::columns() {
  return {&Job::id,      &Job::base_id, &Job::db_index,  &Job::submit, &Job::eligible, &Job::start,  &Job::end,
          &Job::elapsed, &Job::state,   &Job::partition, &Job::user,   &Job::account,  &Job::origin, &Job::stub};
}

Int CoverageEvidence::plausible(const Int& time) const {
  return time >= k_earliest_plausible_time && time <= m_clock + k_day ? time : std::nullopt;
}

void CoverageEvidence::add(const Job& job) {
  if (job.stub.value_or(0) != 0 || job.origin < origin::k_scontrol) {
    return;
  }
  const Int start = job.state != "PENDING" ? plausible(job.start) : std::nullopt;
  const bool has_ended = is_finished(job.state, job.end);
  Int end = has_ended ? plausible(job.end) : std::nullopt;
  if (has_ended && !job.end && start && job.elapsed) {
    end = plausible(*start + *job.elapsed);
  }
  const Int submit = plausible(job.submit).or_else([&] { return plausible(job.eligible); }).or_else([&] {
    return start ? start : end;
  });
  if (!submit) {
    return;
  }
  if (start || (!job.start && end)) {
    m_earliest_usage = std::min(m_earliest_usage, std::max(*submit, start.value_or(0)));
  }
  if (job.origin < origin::k_text) {
    return;
  }
  m_is_from_database = m_is_from_database || job.origin == origin::k_database;
  m_earliest_submit = std::min(m_earliest_submit, *submit);
  m_latest_submit = std::max(m_latest_submit, *submit);
  const Instant plausible_end = end >= submit ? *end : k_max_time;
  m_earliest_end = std::min(m_earliest_end, plausible_end);

  // The tasks of an array get their raw ids as they start, so only the array's own id follows the submit time.
  const int64_t base_id = std::max<int64_t>(job.base_id.value_or(job.id.value_or(0)), 0);
  const int64_t id = std::max<int64_t>(job.id.value_or(base_id), 0);
  const bool is_in_last_hour = !m_hours.empty() && m_hours.rbegin()->first == *submit / k_hour;
  IdRange& hour = is_in_last_hour ? m_hours.rbegin()->second : m_hours[*submit / k_hour];
  hour.add({.lowest = base_id, .highest = base_id, .earliest_end = plausible_end});
  m_ids.insert(id);
  if (base_id != id) {
    m_ids.insert(base_id);
  }
  ++m_jobs;
  if (!job.id) {
    m_arrays[base_id].add({.count = 1, .submit = *submit, .last_start = first_known(start, end).value_or(*submit)});
  }
  m_lowest_id = std::min(m_lowest_id, base_id);
  m_highest_id = std::max(m_highest_id, id);
  if (!has_ended) {
    m_lowest_unfinished_id = std::min(m_lowest_unfinished_id, base_id);
  }
  if (job.db_index > 0) {
    m_lowest_db_index = std::min(m_lowest_db_index, *job.db_index);
  }
  m_user.add(job.user);
  m_account.add(job.account);
  m_partition.add(job.partition);
  m_state.add(job.state);
}

void CoverageEvidence::add(const CoverageEvidence& other) {
  m_earliest_usage = std::min(m_earliest_usage, other.m_earliest_usage);
  m_earliest_submit = std::min(m_earliest_submit, other.m_earliest_submit);
  m_latest_submit = std::max(m_latest_submit, other.m_latest_submit);
  m_earliest_end = std::min(m_earliest_end, other.m_earliest_end);
  m_is_from_database = m_is_from_database || other.m_is_from_database;
  m_ids.insert(other.m_ids);
  for (const auto& [hour, ids] : other.m_hours) {
    m_hours[hour].add(ids);
  }
  for (const auto& [id, tasks] : other.m_arrays) {
    m_arrays[id].add(tasks);
  }
  m_jobs += other.m_jobs;
  m_lowest_id = std::min(m_lowest_id, other.m_lowest_id);
  m_highest_id = std::max(m_highest_id, other.m_highest_id);
  m_lowest_unfinished_id = std::min(m_lowest_unfinished_id, other.m_lowest_unfinished_id);
  m_lowest_db_index = std::min(m_lowest_db_index, other.m_lowest_db_index);
  m_user.add(other.m_user);
  m_account.add(other.m_account);
  m_partition.add(other.m_partition);
  m_state.add(other.m_state);
}

void CoverageEvidence::add(const Rollup& rollup) {
  if (rollup.subject != "association" || rollup.allocated_seconds <= 0 || !plausible(rollup.start)) {
    return;
  }
  int64_t longest = 31 * k_day + k_hour;
  if (rollup.period != "month") {
    longest = rollup.period == "day" ? k_day + k_hour : k_hour;
  }
  m_earliest_usage = std::min(m_earliest_usage, *rollup.start + longest - 1);
}

void CoverageEvidence::add_reported_usage(const Facts& facts) {
  for (const ReportedUsage& usage : facts.all<ReportedUsage>()) {
    if (usage.seconds > 0 && plausible(usage.end)) {
      m_earliest_usage = std::min(m_earliest_usage, *usage.end - 1);
    }
  }
}

Window CoverageEvidence::export_window(const Zone& zone) const {
  return {.from = day_around(m_earliest_end != k_max_time ? m_earliest_end : m_latest_submit, zone).from,
          .to = day_around(m_latest_submit, zone).to};
}

// An export that was cut has only some of the jobs before this one, and all after it.
int64_t CoverageEvidence::first_id_after_earliest_end() const {
  const auto next = m_hours.upper_bound(m_earliest_end / k_hour);
  return next != m_hours.end() ? next->second.lowest : m_highest_id;
}

int64_t CoverageEvidence::unnumbered_tasks_below(int64_t id) const {
  int64_t count = 0;
  for (const auto& [array, tasks] : std::ranges::subrange(m_arrays.begin(), m_arrays.lower_bound(id))) {
    count += tasks.count;
  }
  return count;
}

int64_t CoverageEvidence::unnumbered_tasks_in(Window window) const {
  int64_t count = 0;
  for (const auto& [array, tasks] : m_arrays) {
    count += tasks.submit < window.to && tasks.last_start >= window.from ? tasks.count : 0;
  }
  return count;
}

Instant CoverageEvidence::earliest_end_of_jobs_since(Instant submit) const {
  Instant earliest = k_max_time;
  for (auto hour = m_hours.lower_bound(submit / k_hour); hour != m_hours.end() && hour->first * k_hour < earliest;
       ++hour) {
    earliest = std::min(earliest, hour->second.earliest_end);
  }
  return earliest != k_max_time ? earliest : submit;
}

std::optional<std::string> CoverageEvidence::sign_of_filter() const {
  constexpr int64_t k_fewest_gaps = 5;
  constexpr int64_t k_widest_gap = 100; // Ids also jump, when they wrap round or a controller loses its state.
  if (m_is_from_database) {
    return std::nullopt;
  }
  int64_t present = 0;
  int64_t absent = -unnumbered_tasks_below(INT64_MAX);
  int64_t gaps = 0;
  int64_t previous = first_id_after_earliest_end();
  m_ids.for_each([&](int64_t id) {
    if (id > previous) {
      ++present;
      gaps += id > previous + 1 ? 1 : 0;
      absent += id - previous - 1;
      previous = id;
    }
  });
  absent = std::min(absent, gaps * k_widest_gap);
  // A few jobs tell only if they are one user's and lie far apart.
  const bool are_far_apart = m_user.is_common() && gaps > k_fewest_gaps && absent > 20 * present;
  if ((present < k_fewest_telling_jobs && !are_far_apart) || gaps < k_fewest_gaps || 10 * absent < present) {
    return std::nullopt;
  }
  // A small cluster may well have one account or partition, so there most ids must be absent.
  for (const auto& [field, noun] : {std::pair(&m_user, "user"), {&m_account, "account"}, {&m_partition, "partition"}}) {
    if (field->is_common() && absent > present) {
      return std::string("they all belong to one ") + noun + ", and most job ids between them are absent";
    }
  }
  if (m_state.is_common()) {
    return "they all have one state, and job ids between them are absent";
  }
  if (absent > 4 * present) {
    return "most job ids between them are absent";
  }
  return std::nullopt;
}

SourceCoverage CoverageEvidence::as_source(Window span) const {
  const int64_t next_id = first_id_after_earliest_end();
  const int64_t oldest_id = std::min(m_hours.begin()->second.lowest, next_id);
  int64_t first_id = next_id;
  for (int64_t unseen = unnumbered_tasks_below(next_id); first_id > oldest_id; --first_id) {
    if (!m_ids.contains(first_id - 1) && --unseen < 0) {
      break;
    }
  }
  const bool rows_were_removed = m_lowest_db_index > k_highest_first_db_index && m_lowest_db_index < k_lowest_sluid;
  const bool is_uncut = first_id <= m_hours.begin()->second.lowest && !rows_were_removed;
  return {.from = span.from,
          .to = span.to,
          .uncut_since = is_uncut ? m_earliest_submit : 0,
          .first_id = first_id,
          .next_id = next_id + 1,
          .last_id = std::min(m_highest_id, m_lowest_unfinished_id - 1)};
}

// An export that follows a hole has a few jobs from inside it: those that were still there when the export began.
std::vector<Window> CoverageEvidence::holes(const Zone& zone) const {
  struct SparseRun {
    Instant from = 0;
    int64_t present = 0;
    int64_t absent = 0;
  };
  std::vector<Window> found;
  const auto close = [&](const SparseRun& run, Instant to) {
    // A quiet weekend with a few held jobs is no hole.
    const int64_t fewest_absent = k_fewest_telling_jobs * (to - run.from >= 7 * k_day ? 1 : 10);
    if (run.absent < fewest_absent || 5 * run.present > m_jobs) {
      return;
    }
    const Instant first_day = day_around(run.from, zone).to;
    if (first_day < day_around(to, zone).from &&
        run.absent >= fewest_absent + unnumbered_tasks_in({.from = run.from, .to = to + k_hour})) {
      found.push_back({.from = first_day, .to = day_around(earliest_end_of_jobs_since(to), zone).from});
    }
  };
  if (m_jobs < k_fewest_telling_jobs) {
    return found;
  }
  Instant last_hour = m_hours.begin()->first * k_hour;
  int64_t last_id = m_hours.begin()->second.highest;
  SparseRun run{.from = last_hour};
  for (const auto& [hour, ids] : m_hours) {
    if (ids.highest <= last_id) {
      continue;
    }
    const int64_t present = m_ids.count(last_id + 1, ids.highest + 1);
    const int64_t absent = ids.highest - last_id - present;
    if (absent >= present) {
      run.present += present;
      run.absent += absent;
    } else {
      close(run, last_hour);
      run = {.from = hour * k_hour};
    }
    last_hour = hour * k_hour;
    last_id = ids.highest;
  }
  close(run, last_hour);
  return found;
}

std::vector<SourceCoverage> CoverageEvidence::as_sources_without_holes(Window span, Coverage lacking,
                                                                       const Zone& zone) const {
  for (const Window& hole : holes(zone)) {
    if (hole.from > span.from && hole.to < span.to) {
      lacking.add(hole);
    }
  }
  const SourceCoverage whole = as_source(span);
  if (lacking.spans().empty()) {
    return {whole};
  }
  std::vector<SourceCoverage> parts;
  for (const Window& part : lacking.gaps_in(span)) {
    // What the ids show holds only at an end of the span with nothing lacking beyond it.
    parts.push_back(part.from <= lacking.spans().front().from && part.from == span.from ? whole : SourceCoverage());
    parts.back().from = part.from;
    parts.back().to = part.to;
    parts.back().last_id = part.from >= lacking.end() ? whole.last_id : 0;
  }
  return parts;
}

} // namespace tresor::model
