#include "sources/slurm_commands/job_queries.hpp"

#include "sources/formats.hpp"
#include "sources/slurm_commands/answer.hpp"

#include <mutex>
#include <set>

#include <fmt/ranges.h>

namespace tresor::slurm_commands {
namespace {

// slurmdbd and sacct each hold a whole answer in memory, so windows grow and shrink to keep it near this.
constexpr int64_t k_jobs_per_window = 20'000;
constexpr int64_t k_longest_window = 32 * k_day;
constexpr int64_t k_shortest_window = k_minute;

// With the longest windows this is a year without jobs.
constexpr int k_empty_windows = 16;

constexpr size_t k_ids_per_query = 1000;

// How many ids after a new job's are searched for jobs that no window shows.
constexpr int64_t k_search_depth = 200;

// A set of job ids, in a bit for each.
class IdSet {
public:
  void insert(int64_t id) { m_words[id / k_bits] |= uint64_t{1} << (id % k_bits); }
  bool contains(int64_t id) const {
    const auto found = m_words.find(id / k_bits);
    return found != m_words.end() && (found->second >> (id % k_bits) & 1) != 0;
  }

  template <typename OnId>
  void for_each(OnId on_id) const {
    for (const auto& [place, word] : m_words) {
      for (uint64_t rest = word; rest != 0; rest &= rest - 1) {
        on_id(place * k_bits + std::countr_zero(rest));
      }
    }
  }

private:
  static constexpr int64_t k_bits = 64;
  std::map<int64_t, uint64_t> m_words;
};

// Runs sacct, and notes which jobs pass on their way to the real sink.
class JobQueries : public RecordSink {
public:
  JobQueries(const std::string& cluster, const SacctCursor& cursor, Reach reach, const Following& following,
             RecordSink& sink)
      : m_cluster(cluster), m_from(*cursor.resume_at), m_newest{0, cursor.newest_id.value_or(0)}, m_reach(reach),
        m_following(following), m_sink(sink) {
    m_new.insert(m_newest.second);
  }

  void read_until_now() {
    m_length = k_day;
    for (Instant from = m_from; from <= m_following.as_of;) {
      from = read_window(from, m_following.as_of + 1);
    }
  }

  // Nothing says how far back the jobs go, since the events may have been purged before them.
  void read_earlier() {
    m_length = k_day;
    for (int empty = 0; empty < k_empty_windows && m_from > k_beginning;) {
      const int64_t before = m_job_count;
      m_from = read_window(m_from, k_beginning);
      empty = m_job_count == before ? empty + 1 : 0;
    }
  }

  // One that was open may have been given an end in the past, as sacctmgr does to runaway jobs.
  void read_last_open() {
    std::vector<int64_t> ids;
    for (const int64_t id : m_following.unfinished_jobs(m_cluster)) {
      if (!m_open.contains(id)) {
        ids.push_back(id);
      }
    }
    ask_for(ids);
  }

  // A job that has never been eligible matches no window. Ids are given out in turn, so it lies near a new one.
  void read_hidden() {
    for (IdSet starts; true;) {
      starts = std::exchange(m_new, {});
      std::vector<int64_t> ids;
      starts.for_each([&](int64_t start) {
        for (const int64_t step : {1, -1}) {
          const int64_t depth = step > 0 || m_reach.looks_earlier ? k_search_depth : 0;
          for (int64_t id = start + step; std::abs(id - start) <= depth && id > 0 && !m_asked.contains(id);
               id += step) {
            m_asked.insert(id);
            ids.push_back(id);
          }
        }
      });
      if (ids.empty()) {
        return;
      }
      ask_for(ids);
    }
  }

  // It follows the data and not the clock, so that it waits for what slurmctld delivers after an outage.
  SacctCursor next_cursor() const {
    return {.resume_at = std::max(m_from, std::min(m_latest, m_following.as_of) - k_hour),
            .newest_id = m_newest.second};
  }

  void job(std::string_view cluster, const Job& job, std::span<const Step> steps) override {
    // sacct sums these over the steps in the window only. The steps themselves add up over all windows.
    Job whole = job;
    whole.user_cpu_us = whole.system_cpu_us = whole.total_cpu_us = whole.energy_joules = std::nullopt;
    m_sink.job(cluster, whole, steps);
    if (!job.id || job.stub) {
      return;
    }
    const std::scoped_lock lock(m_mutex);
    const Instant submit = job.submit.value_or(0);
    if ((submit >= m_from || m_reach.looks_earlier) && !m_seen.contains(*job.id)) {
      m_new.insert(*job.id);
    }
    if (!is_finished(job.state, job.end)) {
      m_open.insert(*job.id);
    }
    m_job_count += m_seen.contains(*job.id) ? 0 : 1;
    m_seen.insert(*job.id);
    m_asked.insert(*job.id);
    m_latest = std::max({m_latest, submit, job.start.value_or(0), job.end.value_or(0)});
    if (job.restarts.value_or(0) == 0) {
      m_newest = std::max(m_newest, std::pair(submit, *job.id));
    }
  }

  const Zone& zone(std::string_view /*cluster*/) override { return Zone::named("UTC"); }
  void rollup(std::string_view cluster, const Rollup& rollup) override { m_sink.rollup(cluster, rollup); }
  void change_facts(std::string_view /*cluster*/, FactChange change) override {
    m_sink.change_facts(m_cluster, std::move(change));
  }
  void attest(Instant moment) override { m_sink.attest(moment); }
  void bad_row(int64_t line, std::string_view row, std::string_view cause) override {
    m_sink.bad_row(line, row, cause);
  }

  // They are guesses about how a file was exported, and this export is known.
  void note(std::string /*text*/) override {}

private:
  // Reads from the edge towards the limit, which may lie on either side. Returns how far it got.
  Instant read_window(Instant edge, Instant limit) {
    const int64_t length = std::min({m_length, m_reach.longest_window, k_longest_window});
    const Instant reached = std::clamp(limit, edge - length, edge + length);
    const int64_t before = m_job_count;
    try {
      ask({"--starttime=" + time_argument(std::min(edge, reached)),
           "--endtime=" + time_argument(std::max(edge, reached))});
    } catch (const QueryTooLarge&) {
      if (length <= k_shortest_window) {
        throw;
      }
      m_reach.longest_window = length / 2;
      return edge;
    }
    // Jobs that wait or run for long are in every window, however short, so each counts only once.
    const int64_t jobs = m_job_count - before;
    m_length = jobs > k_jobs_per_window       ? std::max(length / 2, k_hour)
               : jobs < k_jobs_per_window / 2 ? length * 2
                                              : length;
    return reached;
  }

  void ask(const std::vector<std::string>& selection) {
    std::vector<std::string> words{"sacct",       "--clusters=" + m_cluster, "--allusers",  "--duplicates",
                                   "--parsable2", "--delimiter=\x1f",        "--noconvert", "--format=ALL"};
    words.insert(words.end(), selection.begin(), selection.end());
    read_answer(words, [&](Input& output) { read_source(output, {{}, m_following.scratch_directory}, *this); });
  }

  void ask_for(std::span<const int64_t> ids) {
    for (size_t first = 0; first < ids.size(); first += k_ids_per_query) {
      ask({fmt::format("--jobs={}",
                       fmt::join(ids.subspan(first, std::min(k_ids_per_query, ids.size() - first)), ","))});
    }
  }

  const std::string& m_cluster;
  Instant m_from;
  std::pair<Instant, int64_t> m_newest; // Submit time and id.
  Reach m_reach;
  int64_t m_length = 0; // Of the next window.
  const Following& m_following;
  RecordSink& m_sink;

  std::mutex m_mutex;
  IdSet m_seen;
  IdSet m_open;
  IdSet m_asked; // Or seen.
  IdSet m_new;   // Submitted since the cursor, and not yet searched from.
  int64_t m_job_count = 0;
  Instant m_latest = 0;
};

} // namespace

SacctCursor read_jobs(const std::string& cluster, const SacctCursor& cursor, Reach reach, const Following& following,
                      RecordSink& sink) {
  JobQueries queries(cluster, cursor, reach, following, sink);
  queries.read_until_now();
  if (reach.looks_earlier) {
    queries.read_earlier();
  }
  queries.read_last_open();
  queries.read_hidden();
  return queries.next_cursor();
}

} // namespace tresor::slurm_commands
