// Random histories with a few corrupt records must give the clean history's usage for all the other records.

#include "ingest/import.hpp"
#include "model/run.hpp"
#include "store/snapshot.hpp"
#include "support/program.hpp"

#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace tresor::suspect_test {

constexpr Instant k_begin = 1740780000; // 2025-02-28
constexpr Instant k_taken = k_begin + 10 * k_day;
constexpr Instant k_year_9999 = 253402300799;
constexpr int64_t k_century = 36525 * k_day;

enum class Corruption {
  none,
  elapsed_too_long,
  a_century_later,
  end_in_9999,
  start_in_1970,
  start_at_zero,
  end_before_start,
  negative_elapsed_as_zero,
  no_end,
  runaway,
  zero_cpus,
  cpu_time,
};
constexpr int64_t k_corruptions = static_cast<int64_t>(Corruption::cpu_time);

struct TrueJob {
  int64_t id = 0;
  Instant submit = 0;
  Instant start = 0; // 0 if it never starts.
  Instant end = 0;   // 0 if it has not ended.
  int64_t suspended = 0;
  int64_t limit_minutes = 0;
  int64_t cpus = 0;
  bool has_gpu = false;
  size_t file = 0;
  Corruption corruption = Corruption::none;

  int64_t seconds() const { return start == 0 ? 0 : (end != 0 ? end : k_taken) - start - suspended; }
};

// What counts of one job.
struct Counted {
  std::optional<std::string> suspect;
  Int run_start;
  Int run_seconds;
  Int cpus;
  Int gpus;
  Int cpu_used_us;

  bool operator==(const Counted&) const = default;
};

struct Outcome {
  std::map<int64_t, Counted> jobs;
  Instant as_of = 0;
};

class SuspectProperty : public testing::TestWithParam<int> {
protected:
  static constexpr size_t k_files = 3;

  int64_t below(int64_t limit) { return static_cast<int64_t>(m_random() % static_cast<uint64_t>(limit)); }

  // Honest jobs of all kinds: short, suspended for days, without a limit, and ended long after their limit.
  void SetUp() override {
    for (int64_t id = 1; id <= 60; ++id) {
      TrueJob job{.id = id, .submit = k_begin + below(3 * k_day), .cpus = 1 + below(64), .has_gpu = below(4) == 0};
      job.start = below(8) == 0 ? 0 : job.submit + below(k_day);
      const bool is_running = job.start != 0 && below(4) == 0;
      const int64_t length = below(5) == 0 ? below(2) : below(5 * k_day);
      job.end = is_running ? 0 : std::max(job.submit, job.start) + length;
      job.suspended = below(4) == 0 ? below(job.seconds() + 1) : 0;
      const int64_t shortest_limit = is_running ? job.seconds() / k_minute : 0;
      job.limit_minutes = below(5) == 0 ? model::k_unlimited : shortest_limit + 1 + below(600);
      job.file = static_cast<size_t>(id) % k_files;
      m_jobs.push_back(job);
    }
    // Each file shows when it was taken by a job that was submitted just then.
    for (size_t file = 0; file < k_files; ++file) {
      m_jobs.push_back({.id = 100 + static_cast<int64_t>(file), .submit = k_taken, .cpus = 1, .file = file});
    }
  }

  // The first GPU job is spared, because it is the evidence that later jobs had none.
  std::vector<TrueJob> with_corruptions(bool keeps_identity) {
    std::vector<TrueJob> jobs = m_jobs;
    for (TrueJob& job : jobs) {
      if (job.end == 0 || job.seconds() < k_hour || job.has_gpu || below(3) != 0) {
        continue;
      }
      job.corruption = static_cast<Corruption>(1 + below(k_corruptions));
      if (keeps_identity && job.corruption == Corruption::a_century_later) {
        job.corruption = Corruption::end_in_9999;
      }
    }
    return jobs;
  }

  static void corrupt(const TrueJob& truth, model::Job& job) {
    switch (truth.corruption) {
    case Corruption::none:
    case Corruption::zero_cpus:
      break;
    case Corruption::elapsed_too_long:
      job.elapsed = 400 * k_day;
      break;
    case Corruption::a_century_later:
      job.submit = truth.submit + k_century;
      job.start = truth.start + k_century;
      job.end = truth.end + k_century;
      break;
    case Corruption::end_in_9999:
      job.end = k_year_9999;
      job.elapsed = std::nullopt;
      break;
    case Corruption::start_in_1970:
      job.start = k_hour;
      job.elapsed = std::nullopt;
      break;
    case Corruption::end_before_start:
      job.end = truth.start - 5 * k_hour;
      job.elapsed = std::nullopt;
      break;
    case Corruption::start_at_zero:
      job.start = 0;
      job.elapsed = std::nullopt;
      break;
    case Corruption::negative_elapsed_as_zero:
      job.end = truth.submit - k_minute;
      job.elapsed = 0;
      break;
    case Corruption::no_end:
      job.end = 0;
      job.elapsed = std::nullopt;
      break;
    case Corruption::runaway:
      job.state = "RUNNING";
      job.end = 0;
      job.time_limit_minutes = 60;
      job.elapsed = 200 * k_day;
      break;
    case Corruption::cpu_time:
      job.total_cpu_us = 46 * truth.cpus * (truth.end - truth.start) * 1'000'000;
      break;
    }
  }

  static Counted plausible_part(const TrueJob& truth, Counted counted) {
    const auto without_run = [&](const char* cause, const Int& moment) {
      return Counted{cause, moment, std::nullopt, counted.cpus, counted.gpus, counted.cpu_used_us};
    };
    switch (truth.corruption) {
    case Corruption::none:
      return counted;
    case Corruption::elapsed_too_long:
      counted.suspect = "elapsed-too-long";
      return counted;
    case Corruption::a_century_later:
      return without_run("future", std::nullopt);
    case Corruption::end_in_9999:
      return without_run("future", truth.start);
    case Corruption::start_in_1970:
    case Corruption::start_at_zero:
      return without_run("start-before-submit", truth.submit);
    case Corruption::end_before_start:
    case Corruption::negative_elapsed_as_zero:
      return without_run("end-before-start", truth.start);
    case Corruption::no_end:
      return without_run("no-end", truth.start);
    case Corruption::runaway:
      return {"runaway", truth.start, k_hour, counted.cpus, counted.gpus, std::nullopt};
    case Corruption::zero_cpus:
      return {"zero-cpus", truth.start, counted.run_seconds, std::nullopt, std::nullopt, counted.cpu_used_us};
    case Corruption::cpu_time:
      return {"impossible-cpu-time", truth.start, counted.run_seconds, counted.cpus, counted.gpus, std::nullopt};
    }
    return counted;
  }

  // Running jobs have no Elapsed, so they would grow if the time of their file moved.
  static void give(const TrueJob& truth, int64_t source, sources::RecordSink& sink) {
    const int64_t cpus = truth.corruption == Corruption::zero_cpus ? 0 : truth.cpus;
    const std::string tres = fmt::format("cpu={}{}", cpus, truth.has_gpu ? ",gres/gpu=1" : "");
    model::Job job{.id = truth.id, .base_id = truth.id, .submit = truth.submit, .user = "ada"};
    job.time_limit_minutes = truth.limit_minutes;
    job.start = truth.start;
    job.end = truth.end;
    job.origin = source;
    if (truth.start == 0) {
      job.state = truth.end != 0 ? "CANCELLED" : "PENDING";
    } else {
      job.state = truth.end != 0 ? "COMPLETED" : "RUNNING";
      job.tres_alloc = tres;
      job.suspended = truth.suspended;
    }
    if (truth.start != 0 && truth.end != 0) {
      job.elapsed = truth.seconds();
      job.total_cpu_us = truth.cpus * truth.seconds() * 1'000'000 + 400'000;
    }
    corrupt(truth, job);
    sink.job("c", job, {});
  }

  struct File {
    const std::vector<TrueJob>* jobs;
    size_t number;
    int64_t origin;
  };

  static std::vector<File> files_of(const std::vector<TrueJob>& jobs, int64_t source = model::origin::k_text) {
    std::vector<File> files;
    files.reserve(k_files);
    for (size_t number = 0; number < k_files; ++number) {
      files.push_back({&jobs, number, source});
    }
    return files;
  }

  // In a random order, some of them in one import.
  Outcome import(std::vector<File> files) {
    const test::ScratchDirectory store;
    std::ranges::shuffle(files, m_random);
    while (!files.empty()) {
      ingest::Import change(store.path(), {.zone = "UTC"});
      do {
        sources::RecordSink& sink = change.add_source("export", std::nullopt);
        for (const TrueJob& job : *files.back().jobs) {
          if (job.file == files.back().number) {
            give(job, files.back().origin, sink);
          }
        }
        files.pop_back();
      } while (!files.empty() && below(2) == 0);
      change.commit();
    }
    const store::Snapshot snapshot(store.path());
    Outcome outcome{.as_of = snapshot.clusters().at(0).as_of};
    snapshot.scan(
        snapshot.clusters().at(0), {.columns = model::all_columns<model::Job>()}, [&](const model::Job& job, auto) {
          const Counted counted{job.suspect.transform([](std::string_view cause) { return std::string(cause); }),
                                job.run_start,
                                job.run_seconds,
                                job.cpus,
                                job.gpus,
                                job.cpu_used_us};
          EXPECT_TRUE(outcome.jobs.emplace(*job.id, counted).second) << "job " << *job.id << " is stored twice";
          return true;
        });
    return outcome;
  }

  std::mt19937_64 m_random{static_cast<uint64_t>(GetParam())};
  std::vector<TrueJob> m_jobs;
};

TEST_P(SuspectProperty, ACleanHistoryHasNoSuspectRecord) {
  const Outcome clean = import(files_of(m_jobs));
  ASSERT_EQ(clean.jobs.size(), m_jobs.size());
  EXPECT_EQ(clean.as_of, k_taken);
  for (const TrueJob& job : m_jobs) {
    EXPECT_EQ(clean.jobs.at(job.id).suspect, std::nullopt) << "job " << job.id;
    EXPECT_EQ(clean.jobs.at(job.id).run_seconds, job.seconds()) << "job " << job.id;
  }
}

TEST_P(SuspectProperty, CorruptRecordsCountTheirPlausiblePartAndChangeNoOther) {
  const Outcome clean = import(files_of(m_jobs));
  const std::vector<TrueJob> jobs = with_corruptions(false);
  std::vector<File> twice = files_of(jobs);
  twice.append_range(files_of(jobs));
  const Outcome found = import(twice);
  EXPECT_EQ(found.as_of, clean.as_of);
  for (const TrueJob& job : jobs) {
    Counted wanted = plausible_part(job, clean.jobs.at(job.id));
    if (wanted.run_start != clean.jobs.at(job.id).run_start) { // Whether GPUs were tracked depends on the date.
      wanted.gpus = found.jobs.at(job.id).gpus;
    }
    EXPECT_TRUE(found.jobs.at(job.id) == wanted) << "job " << job.id << ", " << wanted.suspect.value_or("clean");
  }
}

TEST_P(SuspectProperty, PlausibleValuesBeatCorruptOnesFromABetterSource) {
  const Outcome clean = import(files_of(m_jobs));
  const std::vector<TrueJob> jobs = with_corruptions(true);
  std::vector<File> both = files_of(m_jobs);
  both.append_range(files_of(jobs, model::origin::k_json));
  const Outcome found = import(both);
  EXPECT_EQ(found.as_of, clean.as_of);
  for (const TrueJob& job : jobs) {
    EXPECT_TRUE(found.jobs.at(job.id) == clean.jobs.at(job.id))
        << "job " << job.id << ", corruption " << static_cast<int>(job.corruption);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SuspectProperty, testing::Range(0, 8));

} // namespace tresor::suspect_test
