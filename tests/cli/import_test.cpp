#include "base/text.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>

namespace tresor::import_test {

using test::column;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string k_header = "JobID|User|State|Submit|Start|End|Elapsed|AllocTRES\n";
const std::string k_running = "7|ada|RUNNING|2025-03-01T07:00:00|2025-03-01T08:00:00|Unknown|00:30:00|cpu=2\n";
const std::string k_finished =
    "7|ada|COMPLETED|2025-03-01T07:00:00|2025-03-01T08:00:00|2025-03-01T09:00:00|01:00:00|cpu=2\n";

std::string total(const Program& tresor, const std::string& key = "cpu_seconds") {
  return tresor.rows({"usage"}).at(0).at(key);
}

TEST(Import, CountsARunningJobOnlyUntilItWasLastSeen) {
  const Program tresor;
  EXPECT_THAT(tresor.import(k_header + k_running), HasSubstr("1 new, 0 updated, 0 unchanged"));
  EXPECT_EQ(total(tresor), "3600");
  EXPECT_THAT(tresor.import(k_header + k_finished), HasSubstr("0 new, 1 updated, 0 unchanged"));
  EXPECT_THAT(tresor.import(k_header + k_running, {"--as-of", "2026-01-01"}),
              HasSubstr("0 new, 0 updated, 1 unchanged"));
  EXPECT_EQ(total(tresor), "7200");
}

TEST(Import, MatchesSourcesThatLackSubmitOrTheRawId) {
  const std::vector<std::string> files{
      "JobID|Start|End|AllocTRES\n40_2|2025-03-01T08:00:00|2025-03-01T09:00:00|cpu=2\n",
      "JobID|JobIDRaw|Submit|User\n40_2|43|2025-03-01T07:00:00|ada\n",
      "JobIDRaw|Account|State|Elapsed\n43|optics|COMPLETED|01:00:00\n",
  };
  for (std::vector<size_t> order{0, 1, 2};;) {
    const Program tresor;
    for (const size_t file : order) {
      tresor.import(files[file]);
    }
    const auto rows = tresor.rows({"jobs", "--fields", "job_id,user,account,cpu_seconds"});
    EXPECT_THAT(rows, ElementsAre(test::JsonRow{
                          {"job_id", "40_2"}, {"user", "ada"}, {"account", "optics"}, {"cpu_seconds", "7200"}}))
        << order[0] << order[1] << order[2];
    if (!std::ranges::next_permutation(order).found) {
      break;
    }
  }
}

TEST(Import, MatchesEitherReadingOfARepeatedHour) {
  const Program tresor;
  tresor.import(k_header +
                    "7|ada|COMPLETED|2023-10-29T02:10:00|2023-10-29T02:20:00|2023-10-29T02:30:00|00:10:00|cpu=1\n",
                {"--tz", "Europe/Berlin"});
  tresor.import(k_header + "7|ada|COMPLETED|1698541800|1698542400|1698543000|00:10:00|cpu=1\n");
  EXPECT_THAT(column(tresor.rows({"jobs"}), "start"), ElementsAre("2023-10-29T02:20:00+01:00"));
  EXPECT_EQ(total(tresor), "600");
}

TEST(Import, KeepsStepsUntilTheirJobArrives) {
  const Program tresor;
  EXPECT_THAT(
      tresor.import(k_header +
                    "7.0||COMPLETED|2025-03-01T08:10:00|2025-03-01T08:10:00|2025-03-01T08:20:00|00:10:00|cpu=2\n"),
      HasSubstr("have no row of their job"));
  EXPECT_THAT(tresor.rows({"jobs", "--steps"}), testing::IsEmpty());
  tresor.import(k_header + k_finished);
  EXPECT_THAT(column(tresor.rows({"jobs", "--steps"}), "job_id"), ElementsAre("7", "7.0"));
}

TEST(Import, TakesTheZoneFromAPathInTz) {
  Program tresor;
  tresor.set("TZ", ":/usr/share/zoneinfo/Europe/Berlin");
  tresor.import(k_header + k_finished);
  EXPECT_THAT(column(tresor.rows({"jobs"}), "start"), ElementsAre("2025-03-01T08:00:00+01:00"));
}

TEST(Import, RefusesTheSameJobsInAnotherZone) {
  const Program tresor;
  tresor.import(k_header + k_finished);
  const ProcessResult result = tresor.run({"import", "--tz", "Asia/Kolkata", "-"}, k_header + k_finished);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.errors, HasSubstr("05:30:00 later, so two sources were read in different time zones"));
  EXPECT_EQ(total(tresor), "7200");
}

TEST(Import, NamesTheProvisionalClusterAfterASourceWithTheSameJobs) {
  const Program tresor;
  tresor.import(k_header + k_finished);
  tresor.import("Cluster|" + k_header + "alpha|8" + k_finished.substr(1));
  EXPECT_THAT(column(tresor.rows({"status"}), "cluster"), ElementsAre("alpha", "cluster"));
  EXPECT_THAT(tresor.run({"import", "-"}, k_header + k_finished).errors, HasSubstr("say which with --cluster"));
  tresor.import("Cluster|" + k_header + "alpha|" + k_finished);
  EXPECT_THAT(column(tresor.rows({"jobs"}), "cluster"), ElementsAre("alpha", "alpha"));
  EXPECT_THAT(column(tresor.rows({"status"}), "cluster"), ElementsAre("alpha"));
}

TEST(Import, TellsUnknownGpusFromNone) {
  const Program tresor;
  tresor.import(k_header + k_finished);
  EXPECT_EQ(total(tresor, "gpu_seconds"), "null");
  EXPECT_EQ(total(tresor, "gpu_unknown_jobs"), "1");
  tresor.import(k_header +
                "3|bo|FAILED|2025-01-01T00:00:00|2025-01-01T00:00:00|2025-01-01T00:00:09|00:00:09|cpu=1,gres/gpu=1\n");
  EXPECT_THAT(column(tresor.rows({"jobs"}), "gpus"), ElementsAre("1", "0"));
}

TEST(Import, AGpuJobWithoutDatesSaysNothingOfJobsThatHaveThem) {
  const Program tresor;
  const auto gpus_of = [&](const std::string& job) { return tresor.rows({"jobs", "--job", job}).at(0).at("gpus"); };
  tresor.import(k_header + k_finished);
  tresor.import("JobID|Elapsed|AllocTRES\n8|01:00:00|cpu=1,gres/gpu=1\n9|01:00:00|cpu=1\n");
  EXPECT_EQ(gpus_of("7"), "null");
  EXPECT_EQ(gpus_of("8"), "1");
  EXPECT_EQ(gpus_of("9"), "0");
}

TEST(Import, ChargesNothingForSlurmsMarksAndWrappedNumbers) {
  const Program tresor;
  tresor.import("JobID|State|Start|End|ElapsedRaw|NCPUS\n"
                "1|COMPLETED|2025-03-01T08:00:00|2025-03-01T09:00:00|4294967290|1\n"
                "2|COMPLETED|2025-03-01T08:00:00|2025-03-01T09:00:00|3600|4294967294\n"
                "3|CANCELLED|2106-02-07T06:28:14|2025-03-01T09:00:00|0|4\n"
                "4|RUNNING|2025-03-01T08:30:00|Unknown||2\n");
  const auto cpu_seconds_of = [&](const std::string& job) {
    return tresor.rows({"usage", "--job", job}).at(0).at("cpu_seconds");
  };
  EXPECT_EQ(cpu_seconds_of("1"), "3600");
  EXPECT_EQ(cpu_seconds_of("4"), "3600");
  EXPECT_EQ(tresor.rows({"jobs", "--job", "2"}).at(0).at("cpus"), "null");
  EXPECT_EQ(total(tresor), "7200");
}

TEST(Import, LeavesTheStoreAsItWasOnBadInput) {
  const Program tresor;
  tresor.import(k_header + k_running);
  const std::string bad = tresor.scratch().write(
      "bad.txt", k_header + k_finished + "8|bo|FAILED|2025-03-01T07:00:00|2025-03-01T08:00:00|soon|01:00:00|cpu=1\n");
  const auto expect_refusal = [&](const Program::Words& call, int code, const std::string& cause) {
    const ProcessResult result = tresor.run(call);
    EXPECT_EQ(result.exit_code, code) << cause;
    EXPECT_THAT(result.errors, HasSubstr(cause));
  };
  expect_refusal({"import", bad}, 1, "bad.txt:3: ");
  expect_refusal({"import", "--tz", "Mars/Olympus", bad}, 2, "unknown time zone");
  expect_refusal({"import", "absent.txt"}, 1, "absent.txt: No such file");
  expect_refusal({"import", tresor.command({}).words[0]}, 1, "binary");
  const std::string packed = read_file(test::project_file("examples/sacct-all-fields.txt.gz"));
  expect_refusal({"import", tresor.scratch().write("cut.gz", packed.substr(0, 50'000))}, 1,
                 "cut.gz: the file is cut off");
  std::string altered = packed;
  altered.at(altered.size() - 5) ^= 1; // In gzip's checksum.
  expect_refusal({"import", tresor.scratch().write("altered.gz", altered)}, 1, "incorrect data check");
  EXPECT_EQ(total(tresor), "3600");

  const std::string summary = tresor.output({"import", "--skip-bad-rows", bad});
  ASSERT_THAT(summary, HasSubstr("1 bad row, kept in "));
  EXPECT_THAT(read_file(words(summary).back()), HasSubstr("|soon|"));
  EXPECT_EQ(total(tresor), "7200");
}

} // namespace tresor::import_test
