// Random histories go through import, store and usage, and are compared with a model that counts second by second.

#include "ingest/import.hpp"
#include "model/run.hpp"
#include "store/snapshot.hpp"
#include "support/program.hpp"
#include "usage/query/totals.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace tresor::engine_test {

// Two hours before a month ends, so that jobs cross hours, days, months and the store's files.
constexpr Instant k_begin = 1740780000;
constexpr int64_t k_length = 4 * k_hour;
constexpr Instant k_last = k_begin + k_length;

struct TrueJob {
  int64_t id;
  std::string user;
  Instant submit;
  Instant start; // 0 if it never starts.
  Instant end;   // May lie after the last moment.
  Window suspension;
  int64_t cpus;
  int64_t gpus;

  bool runs_at(Instant moment) const {
    return start != 0 && start <= moment && moment < std::min(end, k_last) && !suspension.contains(moment);
  }

  int64_t seconds_in(Window window) const {
    int64_t seconds = 0;
    for (Instant moment = std::max(window.from, start); start != 0 && moment < std::min(window.to, end); ++moment) {
      seconds += runs_at(moment) ? 1 : 0;
    }
    return seconds;
  }
};

// What one export sees: the database at a moment, or sacct cut to a window that ends then.
struct Export {
  bool is_database;
  Window window;
};

class EngineProperty : public testing::TestWithParam<int> {
protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(m_random() % static_cast<uint64_t>(limit)); }

  void make_history(bool with_suspensions) {
    for (int64_t count = 0; count < 40; ++count) {
      // Few ids, so that many are reused.
      TrueJob job{100 + below(25), fmt::format("user{}", below(4)), k_begin + count * 301};
      job.start = below(8) == 0 ? 0 : job.submit + below(1500);
      job.end = std::max(job.submit, job.start) + 1 + below(9000);
      const Instant pause = job.start + below(job.end - job.start);
      job.suspension =
          with_suspensions && below(3) == 0 ? Window{pause, std::min(pause + below(4000), job.end)} : Window{0, 0};
      job.cpus = 1 + below(64);
      job.gpus = 1 + below(4);
      m_jobs.push_back(job);
    }
  }

  static void give(const TrueJob& truth, const Export& source, sources::RecordSink& sink) {
    const Instant taken = source.window.to;
    const bool has_started = truth.start != 0 && truth.start <= taken;
    const bool has_ended = truth.end <= taken;
    const std::string tres = fmt::format("cpu={},gres/gpu={}", truth.cpus, truth.gpus);
    const Window pause = truth.suspension.clipped_to({k_min_time, taken});
    const std::string suspensions = has_started && pause.seconds() > 0 ? model::format_spans({&pause, 1}) : "";
    model::Job job{.id = truth.id, .base_id = truth.id, .submit = truth.submit, .user = truth.user};
    if (has_ended) {
      job.state = has_started ? "REQUEUED" : "CANCELLED";
    } else {
      job.state = has_started ? "RUNNING" : "PENDING";
    }
    job.start = has_started ? truth.start : 0;
    job.end = has_ended ? truth.end : 0;
    job.tres_alloc = has_started ? Text(tres) : Text();
    job.origin = source.is_database ? model::origin::k_database : model::origin::k_text;
    if (source.is_database) {
      job.suspensions = suspensions;
      job.suspended = has_started ? pause.seconds() : 0;
    } else if (has_started) {
      job.start = std::max(truth.start, source.window.from);
      job.end = std::min(truth.end, taken);
      job.elapsed = *job.end - *job.start;
    }
    if (truth.submit <= taken && (source.is_database || truth.end >= source.window.from)) {
      sink.job("c", job, {});
    }
  }

  ingest::ImportSummary import(const Path& store, const std::vector<Export>& exports) const {
    ingest::Import change(store, {.zone = "UTC"});
    for (const Export& source : exports) {
      sources::RecordSink& sink = change.add_source("export", source.window.to);
      for (const TrueJob& job : m_jobs) {
        give(job, source, sink);
      }
    }
    return change.commit();
  }

  static usage::GroupedTotals usage(const store::Snapshot& snapshot, Window window,
                                    const std::vector<std::string>& by) {
    const Settings settings;
    const usage::Site site{snapshot, settings};
    const Zone& utc = Zone::named("UTC");
    return usage::sum_usage(site, usage::resolve(site, {.from = utc.iso(window.from), .to = utc.iso(window.to)}),
                            usage::Grouping(site, by));
  }

  // Every field of every record.
  static std::string contents(const Path& store) {
    const store::Snapshot snapshot(store);
    std::string text;
    snapshot.scan(snapshot.clusters().at(0), {.columns = model::all_columns<model::Job>()},
                  [&](const model::Job& job, auto) {
                    for (const model::Field<model::Job>& field : model::fields_of<model::Job>()) {
                      if (field.is_set(job)) {
                        text += fmt::format("{}={} ", field.name,
                                            field.number ? fmt::to_string(*(job.*field.number)) : *(job.*field.text));
                      }
                    }
                    text += '\n';
                    return true;
                  });
    return text;
  }

  void expect_true_usage(const Path& store) {
    const store::Snapshot snapshot(store);
    EXPECT_EQ(snapshot.contents(snapshot.clusters().at(0)).jobs, std::ssize(m_jobs));
    const Instant from = k_begin + below(k_length / 2);
    const Window window{from, from + 1 + below(k_length)};
    const Zone& utc = Zone::named("UTC");
    std::map<Row, std::pair<int64_t, int64_t>> wanted;
    for (const TrueJob& job : m_jobs) {
      for (Instant hour = k_begin; hour < k_last; hour += k_hour) {
        if (const int64_t seconds = job.seconds_in(window.clipped_to({hour, hour + k_hour}))) {
          auto& [cpu, gpu] = wanted[{job.user, utc.iso(hour)}];
          cpu += seconds * job.cpus;
          gpu += seconds * job.gpus;
        }
      }
    }
    std::map<Row, std::pair<int64_t, int64_t>> got;
    for (const auto& [key, totals] : usage(snapshot, window, {"user", "hour"}).rows) {
      if (totals.usage.seconds != 0) {
        got[key] = {totals.usage.cpu_seconds, totals.usage.gpu_seconds};
      }
    }
    EXPECT_TRUE(got == wanted) << contents(store);
  }

  Path store(const std::string& name) const { return m_scratch.path() / name; }

  std::mt19937_64 m_random{static_cast<uint64_t>(GetParam())};
  std::vector<TrueJob> m_jobs;
  test::ScratchDirectory m_scratch;
};

TEST_P(EngineProperty, AgreesWithTheModelAndAddsUp) {
  make_history(true);
  import(store("a"), {{true, {k_min_time, k_last}}});
  expect_true_usage(store("a"));

  const store::Snapshot snapshot(store("a"));
  const Window whole{k_begin, k_last + 1};
  const usage::Totals total = usage(snapshot, whole, {}).whole;
  const Instant cut = k_begin + 1 + below(k_length);
  EXPECT_EQ(usage(snapshot, {whole.from, cut}, {}).whole.usage.cpu_seconds +
                usage(snapshot, {cut, whole.to}, {}).whole.usage.cpu_seconds,
            total.usage.cpu_seconds);
  for (const auto& by : std::vector<std::vector<std::string>>{{"state", "size"}, {"month", "day", "gpu-type"}}) {
    const usage::GroupedTotals grouped = usage(snapshot, whole, by);
    usage::Totals sum;
    for (const auto& [key, totals] : grouped.rows) {
      sum.add(totals);
    }
    EXPECT_EQ(sum.usage.cpu_seconds, total.usage.cpu_seconds);
    EXPECT_EQ(sum.usage.gpu_seconds, total.usage.gpu_seconds);
    EXPECT_EQ(grouped.whole.jobs.all, std::ssize(m_jobs));
  }
}

TEST_P(EngineProperty, NeitherOrderNorRepeatsChangeAnything) {
  make_history(false);
  std::vector<Export> exports;
  for (Instant from = k_begin; from < k_last; from = exports.back().window.to) {
    exports.push_back({false, {from, std::min(from + 2000 + below(4000), k_last)}});
  }
  exports.push_back({false, {k_begin + below(k_hour), k_begin + k_hour + below(2 * k_hour)}});
  exports.push_back({true, {k_min_time, k_begin + 1 + below(k_length)}});
  import(store("at once"), exports);
  expect_true_usage(store("at once"));

  std::ranges::shuffle(exports, m_random);
  for (const Export& source : exports) {
    import(store("shuffled"), {source});
  }
  EXPECT_EQ(contents(store("shuffled")), contents(store("at once")));

  const ingest::ImportSummary again = import(store("shuffled"), exports);
  EXPECT_EQ(again.added + again.updated, 0);
  EXPECT_EQ(contents(store("shuffled")), contents(store("at once")));
}

INSTANTIATE_TEST_SUITE_P(Seeds, EngineProperty, testing::Range(1, 9));

} // namespace tresor::engine_test
