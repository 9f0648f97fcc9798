#include "sources/slurm_commands/job_queries.hpp"

#include "base/log.hpp"
#include "model/id_set.hpp"
#include "sources/forwarding_sink.hpp"
#include "sources/sacct_text.hpp"
#include "sources/slurm_commands/delimiter.hpp"
#include "sources/slurm_commands/run.hpp"

#include <mutex>

#include <fmt/ranges.h>

namespace tresor::sources::slurm_commands {
namespace {

// slurmdbd and sacct each hold a whole answer in memory, so windows grow and shrink to keep it near this.
constexpr int64_t k_jobs_per_window = 20'000;
constexpr int64_t k_longest_window = 32 * k_day;
constexpr int64_t k_shortest_window = k_minute;

// After this long without jobs, there are probably no earlier ones.
constexpr int64_t k_longest_pause = 366 * k_day;

constexpr size_t k_ids_per_query = 1000;

// How many ids after a new job's are searched for jobs that no window shows.
constexpr int64_t k_search_depth = 200;

template <typename Record>
void cut_elapsed(Record& record, Instant taken) {
  if (record.end.value_or(0) == 0 && record.start > 0 && record.elapsed > taken - *record.start) {
    record.elapsed = std::max<int64_t>(taken - *record.start - record.suspended.value_or(0), 0);
  }
}

// Runs sacct, and notes which jobs pass on their way to the real sink.
class JobQueries : public ForwardingSink {
public:
  JobQueries(const JobsToRead& request, const SyncContext& context, RunningJobs& running, RecordSink& sink)
      : ForwardingSink(sink), m_request(request), m_context(context), m_running(running),
        m_from(*request.cursor.resume_at), m_newest{0, request.cursor.newest_id.value_or(0)},
        m_longest_window(request.longest_window) {
    m_new.insert(m_newest.second);
  }

  void read_until_now() {
    m_length = k_day;
    for (Instant from = m_from; from <= m_context.clock;) {
      from = read_window(from, m_context.clock + 1, k_longest_window);
    }
  }

  // Nothing says how far back the jobs go, since the events may have been purged before them. After a long pause the
  // windows grow without bound, which reaches the beginning in a few queries. Under MaxQueryTimeRange they cannot, so
  // the search ends there, or at job 1.
  void read_earlier() {
    m_length = k_day;
    while (m_from > k_beginning) {
      const int64_t pause = std::min(m_earliest_submit, *m_request.cursor.resume_at) - m_from;
      if (m_longest_window != k_max_time && pause >= (m_seen.contains(1) ? k_longest_window : k_longest_pause)) {
        return;
      }
      m_from = read_window(m_from, k_beginning, pause >= k_longest_pause ? k_max_time : k_longest_window);
    }
  }

  // One that was open may have been given an end in the past, as sacctmgr does to runaway jobs.
  void read_last_open() {
    std::vector<int64_t> ids;
    for (const int64_t id : m_context.unfinished_jobs(m_request.cluster)) {
      if (!m_open.contains(id)) {
        ids.push_back(id);
      }
    }
    ask_for(ids);
  }

  // A job that has never been eligible matches no window. Ids are given out in turn, so it lies near a new one.
  void read_hidden() {
    for (model::IdSet starts; true;) {
      starts = std::exchange(m_new, {});
      std::vector<int64_t> ids;
      starts.for_each([&](int64_t start) {
        for (const int64_t step : {1, -1}) {
          const int64_t depth = step > 0 || m_request.looks_earlier ? k_search_depth : 0;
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

  // The search by id can find jobs from before a pause that the windows did not cross.
  bool has_job_before_windows() const { return m_earliest_submit < m_from && m_from > k_beginning; }

  // The cursor follows the data and not the clock, so that it waits for what slurmctld delivers after an outage.
  JobsRead result() const {
    const bool found_start = m_request.looks_earlier && (m_job_count > 0 || m_from == k_beginning);
    const bool is_empty = m_request.looks_earlier && m_latest == 0;
    const Instant resume_at = is_empty ? m_context.clock - k_longest_window : m_latest - k_hour;
    return {.next_cursor = {.view = m_request.cursor.view,
                            .resume_at = std::max(m_from, resume_at),
                            .newest_id = m_newest.second},
            .from = found_start ? k_min_time : m_from,
            .latest_time = m_latest};
  }

  void job(std::string_view cluster, const model::Job& escaped_job,
           std::span<const model::Step> escaped_steps) override {
    Arena arena;
    model::Job job = escaped_job;
    unescape(job, arena);
    std::vector<model::Step> steps(escaped_steps.begin(), escaped_steps.end());
    for (model::Step& step : steps) {
      unescape(step, arena);
    }
    // sacct sums these over the steps in the window only. The steps themselves add up over all windows.
    job.user_cpu_us = job.system_cpu_us = job.total_cpu_us = job.energy_joules = std::nullopt;

    const bool is_running = job.start > 0 && !model::is_finished(job.state, job.end);
    if (!is_running) {
      ForwardingSink::job(cluster, job, steps);
    }
    const std::scoped_lock lock(m_mutex);
    if (is_running) {
      m_running.hold(cluster, job, steps);
    }
    if (job.id && !job.stub) {
      note_job(job, steps);
    }
  }

  const Zone& zone(std::string_view /*cluster*/) override { return Zone::named("UTC"); }
  void change_facts(std::string_view /*cluster*/, FactChange change) override {
    ForwardingSink::change_facts(m_request.cluster, std::move(change));
  }

  // They are guesses about how a file was exported, and this export is known.
  void note(std::string /*text*/) override {}

private:
  void note_job(const model::Job& job, std::span<const model::Step> steps) {
    const Instant submit = job.submit.value_or(0);
    if ((submit >= m_from || m_request.looks_earlier) && !m_seen.contains(*job.id)) {
      m_new.insert(*job.id);
    }
    if (!model::is_finished(job.state, job.end)) {
      m_open.insert(*job.id);
    }
    m_job_count += m_seen.contains(*job.id) ? 0 : 1;
    m_seen.insert(*job.id);
    m_asked.insert(*job.id);
    if (submit >= k_beginning) {
      m_earliest_submit = std::min(m_earliest_submit, submit);
    }
    note_times({job.submit, job.start, job.end});
    for (const model::Step& step : steps) {
      note_times({step.start, step.end});
    }
    if (job.restarts.value_or(0) == 0 && submit <= m_context.clock) {
      m_newest = std::max(m_newest, std::pair(submit, *job.id));
    }
  }

  // A job may start or end while the sync runs.
  void note_times(std::initializer_list<Int> times) {
    for (const Int& time : times) {
      if (time <= m_context.clock + k_hour) {
        m_latest = std::max(m_latest, std::min(time.value_or(0), m_context.clock));
      }
    }
  }

  // Reads from the edge towards the limit, which may lie on either side. Returns how far it got.
  Instant read_window(Instant edge, Instant limit, int64_t longest) {
    const int64_t length = std::min({m_length, m_longest_window, longest});
    const Instant reached = std::clamp(limit, edge - length, edge + length);
    const int64_t before = m_job_count;
    try {
      ask({"--starttime=" + time_argument(std::min(edge, reached)),
           "--endtime=" + time_argument(std::max(edge, reached))});
    } catch (const QueryTooLarge&) {
      if (length <= k_shortest_window) {
        throw;
      }
      m_longest_window = length / 2;
      return edge;
    }
    // Jobs that wait or run for long are in every window, however short, so each counts only once.
    const int64_t jobs = m_job_count - before;
    log_step("Read {} more jobs of {}, from {} to {}", jobs, m_request.cluster,
             Zone::local().local_iso(std::min(edge, reached)), Zone::local().local_iso(std::max(edge, reached)));
    m_length = length;
    if (jobs > k_jobs_per_window) {
      m_length = std::max(length / 2, k_hour);
    } else if (jobs < k_jobs_per_window / 2) {
      m_length = length * 2;
    }
    return reached;
  }

  // Other users can read a command line, so each query has its own delimiter.
  void ask(const std::vector<std::string>& selection) {
    const std::string delimiter = random_delimiter();
    std::vector<std::string> words{m_request.sacct, "--clusters=" + m_request.cluster, "--allusers",  "--duplicates",
                                   "--parsable2",   "--delimiter=" + delimiter,        "--noconvert", "--format=ALL"};
    words.insert(words.end(), selection.begin(), selection.end());
    read_output(words, [&](Input& output) {
      Input rows = escaped_rows(output, delimiter);
      read_sacct_text(rows, {.scratch_directory = m_context.scratch_directory}, *this);
    });
  }

  void ask_for(std::span<const int64_t> ids) {
    for (size_t first = 0; first < ids.size(); first += k_ids_per_query) {
      ask({fmt::format("--jobs={}",
                       fmt::join(ids.subspan(first, std::min(k_ids_per_query, ids.size() - first)), ","))});
    }
  }

  const JobsToRead& m_request;
  const SyncContext& m_context;
  RunningJobs& m_running;
  Instant m_from;
  std::pair<Instant, int64_t> m_newest; // Submit time and id.
  int64_t m_longest_window;
  int64_t m_length = 0; // Of the next window.

  std::mutex m_mutex;
  model::IdSet m_seen;
  model::IdSet m_open;
  model::IdSet m_asked; // Or seen.
  model::IdSet m_new;   // Submitted since the cursor, and not yet searched from.
  int64_t m_job_count = 0;
  Instant m_earliest_submit = k_max_time;
  Instant m_latest = 0;
};

} // namespace

void RunningJobs::hold(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) {
  m_jobs.emplace_back(cluster, model::PackedJob(job, steps));
}

void RunningJobs::release(Instant taken, RecordSink& sink) {
  for (const auto& [cluster, packed] : std::exchange(m_jobs, {})) {
    model::Job job = packed.job();
    std::vector<model::Step> steps = packed.steps();
    cut_elapsed(job, taken);
    for (model::Step& step : steps) {
      cut_elapsed(step, taken);
    }
    sink.job(cluster, job, steps);
  }
}

JobsRead read_jobs(const JobsToRead& request, const SyncContext& context, RunningJobs& running, RecordSink& sink) {
  JobQueries queries(request, context, running, sink);
  queries.read_until_now();
  queries.read_last_open();
  do {
    if (request.looks_earlier) {
      queries.read_earlier();
    }
    queries.read_hidden();
  } while (request.looks_earlier && queries.has_job_before_windows());
  return queries.result();
}

} // namespace tresor::sources::slurm_commands
