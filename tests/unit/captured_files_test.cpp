// Files as people capture them: with a terminal's text around them, in other spellings, and with one damaged value.
#include "base/error.hpp"
#include "base/text.hpp"
#include "sources/printed_time.hpp"
#include "support/collecting_sink.hpp"
#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string project_text(const std::string& path) {
  Input input = Input::open(project_file(path));
  return std::string(input.peek(Input::k_longest_line));
}

// The kind of file, the number of its facts, and its jobs.
std::string contents_of(std::string text) {
  CollectingSink sink;
  std::string contents(sink.read(std::move(text)));
  contents += fmt::format(", {} changes", sink.changes.size());
  for (const model::PackedJob& packed : sink.jobs) {
    const model::Job job = packed.job();
    contents += fmt::format(", {} {} {} {}", model::job_label(job), job.state.value_or(""), job.end.value_or(-1),
                            packed.steps().size());
  }
  return contents;
}

std::string error_of(std::string text) {
  try {
    CollectingSink().read(std::move(text));
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CapturedFiles, ATerminalsTextAroundAnyFormatChangesNothing) {
  constexpr std::string_view k_banner = "Last login: Mon Jun  2 08:00:00 2025 from 192.0.2.7\n"
                                        "##############################\n"
                                        "  Welcome to the cluster, ada!\n"
                                        "Maintenance is on the first Monday of each month.\n"
                                        "##############################\n\n"
                                        "(base) ada@login1:~$ cat export\n";
  constexpr std::string_view k_end = "(base) ada@login1:~$ exit\nlogout\nConnection to login1 closed.\n";
  for (const char* file :
       {"good/sacct-all.txt", "good/sacct.txt", "good/sacct.json.gz", "good/mysqldump.sql.gz", "good/jobcomp.txt",
        "good/slurmctld.log", "good/slurm.conf", "good/gres.conf", "good/scontrol-show-job.txt",
        "good/scontrol-show-node.txt", "good/scontrol-show-assoc_mgr.txt", "good/sacctmgr-assoc.txt", "good/sshare.txt",
        "jobcomp-elasticsearch.ndjson", "../history/accounts.cfg", "../history/passwd", "../history/group",
        "../history/sreport/month.cluster-AccountUtilizationByUser.cpu-seconds.txt"}) {
    SCOPED_TRACE(file);
    const std::string clean = project_text(fmt::format("tests/captures/live/{}", file));
    EXPECT_EQ(contents_of(fmt::format("{}{}{}", k_banner, clean, k_end)), contents_of(clean));
  }
}

TEST(CapturedFiles, AreReadInUtf16AndWithCarriageReturnsAlone) {
  std::string text = "JobID|JobName\r\n";
  for (int id = 1; id <= 50'000; ++id) {
    text += fmt::format("{}|Zo\xeb\r\n", id);
  }
  std::string little_endian = "\xff\xfe";
  std::string big_endian = "\xfe\xff";
  for (const char letter : text) {
    little_endian += {letter, '\0'};
    big_endian += {'\0', letter};
  }
  const ScratchDirectory scratch;
  for (const std::string& bytes : {little_endian, big_endian}) {
    Input input = Input::open(scratch.write("export", bytes));
    const std::string_view decoded = input.peek(2 * text.size());
    EXPECT_TRUE(decoded.starts_with("JobID|") && decoded.ends_with("\n50000|Zoë\r\n"));
    EXPECT_EQ(decoded.size(), text.size() + 50'000);
  }
  EXPECT_EQ(Input::open(scratch.write("export", "JobID|User\r1|ada\r")).peek(100), "JobID|User\n1|ada\n");
}

TEST(CapturedFiles, ABannerKeepsTheLineNumbersOfErrors) {
  EXPECT_THAT(error_of("Welcome\n\nType|Name|ID\ncpu||one\n"), HasSubstr("input:4: ID is 'one'"));
}

TEST(CapturedFiles, RowsOfJobsAreNeverTakenForABanner) {
  EXPECT_THAT(error_of("1|ada|01:00:00\nType|Name|ID\ncpu||1\n"), HasSubstr("--columns"));
}

TEST(CapturedFiles, ADamagedRowIsNotTakenForATitle) {
  EXPECT_THAT(error_of("JobID|User|Elapsed\n1|ada|01:00:00\n2\n3|ada|01:00:00\n"), HasSubstr("input:3:"));
  EXPECT_THAT(error_of("JobID|User|Elapsed\n1|ada|01:00:00\nada|01:00:00\n"), HasSubstr("input:3:"));
}

TEST(CapturedFiles, EachHeaderNamesTheRowsBelowIt) {
  CollectingSink sink;
  sink.read("JobID|User|Account\n1|ada|bio\n\nJobID,Account,User,NCPUS\n2,mech,ben,4\n");
  ASSERT_EQ(sink.jobs.size(), 2U);
  EXPECT_EQ(sink.jobs[1].job().user, "ben");
  EXPECT_EQ(sink.jobs[1].job().account, "mech");
  EXPECT_THAT(error_of("Account|User|Share\nbio|ada|1\nUser|Account|Partition\nben|mech|gpu\n"),
              HasSubstr("input:3: this header"));
}

TEST(PrintedTimes, AreReadIfTheyHaveOneReading) {
  const Zone& utc = Zone::named("UTC");
  for (const char* text :
       {"2025/06/02-08:00:00", "2025/6/2 8:00", "2025.06.02_08:00:00", "20250602T080000", "2025-06-02 08:00:00.UTC",
        "2025-06-02 10:00:00 CEST", "2025-06-02T04:00:00-0400", "Mon Jun  2 08:00:00 2025",
        "Mon Jun 2 10:00:00 CEST 2025", "2 Jun 2025 8:00 AM", "Mon, 02 Jun 2025 08:00:00 GMT", "Jun 2, 2025 08:00"}) {
    const auto time = sources::parse_printed_time(text);
    ASSERT_TRUE(time) << text;
    EXPECT_EQ(utc.to_instant(*time), 1'748'851'200) << text;
  }
  for (const char* text : {"02/06/2025 08:00:00", "02/06/25 08:00:00", "Jun 2 08:00:00", "2025-06-02 08:00:00 CST",
                           "2025/13/02-08:00:00", "2025/02/30-08:00:00", "1748851200000"}) {
    EXPECT_FALSE(sources::parse_printed_time(text)) << text;
  }
}

TEST(WrappedCounters, SpoilOnlyTheirOwnValue) {
  CollectingSink sink;
  sink.read("JobID|ConsumedEnergyRaw|Elapsed|AllocTRES\n1|-5|01:00:00|cpu=4,energy=99999999999999999999999,node=1\n");
  sink.read("JobId=2 UserId=ada(1) GroupId=ada(1) Name=a JobState=COMPLETED Partition=p TimeLimit=-3 "
            "StartTime=2025-06-02T08:00:00 EndTime=2025-06-02T09:00:00 NodeList=n1 NodeCnt=1 ProcCnt=4 WorkDir=/ "
            "ExitCode=0:0 \n");
  ASSERT_EQ(sink.jobs.size(), 2U);
  EXPECT_EQ(sink.jobs[0].job().tres_alloc, "cpu=4,node=1");
  EXPECT_EQ(sink.jobs[0].job().elapsed, 3600);
  EXPECT_EQ(sink.jobs[1].job().time_limit_minutes, std::nullopt);
  EXPECT_EQ(sink.jobs[1].job().end, 1'748'854'800);
  EXPECT_THAT(sink.notes, Contains(HasSubstr("ConsumedEnergyRaw are negative or far too large")));
}

TEST(CpuTime, StandsInForTheCountOfCpusOrForElapsed) {
  CollectingSink sink;
  sink.read("JobID|Start|End|CPUTimeRAW\n1|2025-06-02T08:00:00|2025-06-02T09:00:00|14400\n");
  EXPECT_EQ(sink.jobs.at(0).job().alloc_cpus, 4);
  CollectingSink undated;
  undated.read("JobID|AllocCPUS|CPUTimeRAW\n1|4|14400\n");
  EXPECT_EQ(undated.jobs.at(0).job().elapsed, 3600);
  EXPECT_THAT(undated.notes, Not(Contains(HasSubstr("Elapsed ("))));
}

// The job became eligible at 1000, and its JSON gives that as its start.
Int start_in_json(std::string_view release, std::string_view state, int64_t end, std::string_view steps = "") {
  CollectingSink sink;
  sink.read(fmt::format(
      R"({{"meta": {{"Slurm": {{"release": "{}"}}}}, "errors": [], "jobs": [{{"job_id": 7, "nodes": "{}",
        "time": {{"elapsed": {}, "eligible": 1000, "submission": 1000, "start": 1000, "end": {}, "suspended": 100,
        "limit": 60}}, "state": {{"current": "{}"}}, "steps": [{}]}}]}})",
      release, state == "PENDING" ? "None assigned" : "n1", state == "PENDING" ? 0 : 600, end, state, steps));
  return sink.jobs.at(0).job().start;
}

TEST(OldJson, GetsItsStartFromTheOtherTimes) {
  EXPECT_THAT((std::array{start_in_json("20.11.9", "COMPLETED", 9000), start_in_json("22.05.7", "COMPLETED", 9000),
                          start_in_json("22.05.8", "COMPLETED", 1700), start_in_json("21.08.8", "PENDING", 0)}),
              ElementsAre(8300, 8300, 1000, 0));
  EXPECT_EQ(start_in_json("21.08.8", "RUNNING", 0), std::nullopt);
  EXPECT_EQ(start_in_json("21.08.8", "RUNNING", 0,
                          R"({"step": {"job_id": 7, "id": "batch", "name": "batch"}, "time": {"start": 5000}})"),
            5000);
}

TEST(UnknownFiles, AreNamedOrQuoted) {
  EXPECT_THAT(error_of("JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n7 cpu a ada R 0:05 1 n1\n"),
              AllOf(HasSubstr("the output of squeue"), HasSubstr("tresor sync --sacct")));
  EXPECT_THAT(error_of("PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ncpu up infinite 2 idle n[1-2]\n"),
              HasSubstr("the output of sinfo"));
  EXPECT_THAT(error_of("{\"weather\": \"fine\"}\n"), AllOf(HasSubstr("weather"), HasSubstr("sacct --json")));
  EXPECT_THAT(error_of("fruit,price\nfig,2\n"), AllOf(HasSubstr("'fruit,price'"), HasSubstr("JobID column")));
}

} // namespace
} // namespace tresor::test
