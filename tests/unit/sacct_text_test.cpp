#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/job_id.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"
#include "support/collecting_sink.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

Instant at(std::string_view time) {
  return Zone::named("UTC").to_instant(*parse_time(time));
}

std::string refusal(std::string text, std::vector<std::string> columns = {}) {
  try {
    CollectingSink().read(std::move(text), std::move(columns));
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(SlurmValues, ReadsDurationsAndLimits) {
  EXPECT_EQ(slurm::parse_duration("1-02:03:04"), 93784);
  EXPECT_EQ(slurm::parse_duration_us("03:04.5"), 184'500'000);
  for (const char* text : {"", "5", "1-02:03", "00:61:00", "1:2:3:4", "-1:00", "999999999-00:00:00", "01:00."}) {
    EXPECT_EQ(slurm::parse_duration(text), std::nullopt) << text;
  }
  const std::vector<std::pair<std::string_view, int64_t>> limits{
      {"90", 90},       {"90:01", 91},     {"1:30:00", 90},        {"2-12", 3600},
      {"2-0:30", 2910}, {"unlimited", -1}, {"Partition_Limit", -2}};
  for (const auto& [text, minutes] : limits) {
    EXPECT_EQ(slurm::parse_time_limit(text), minutes) << text;
  }
}

TEST(SlurmValues, ReadsSizesAndLists) {
  EXPECT_EQ(slurm::parse_mib("1.50T"), 1572864);
  EXPECT_EQ(slurm::parse_mib("2252800K"), 2200);
  EXPECT_EQ(slurm::parse_mib("99999999999999999P"), std::nullopt);
  EXPECT_EQ(slurm::parse_metric("2.44M"), 2'440'000);
  EXPECT_EQ(slurm::format_memory_request(*slurm::parse_memory_request("62.50Gn")), "64000n");
  EXPECT_EQ(slurm::format_memory_request(*slurm::parse_memory_request("2147486648Mn")), "3000c");
  EXPECT_EQ(slurm::parse_tres("cpu=8,mem=1.50G,energy=18446744073709551614,node=1K,gres/gpu=2"),
            "cpu=8,gres/gpu=2,mem=1536,node=1024");
  EXPECT_EQ(slurm::parse_tres("cpu=00:01:02,mem=2K", slurm::TresKind::measurement), "cpu=62000,mem=2048");
  EXPECT_EQ(slurm::parse_tres("cpu=8,mem"), std::nullopt);
  EXPECT_EQ(slurm::parse_exit_code("2:9"), 0x209);
  EXPECT_EQ(slurm::parse_job_flags("SchedBackfill,StartRecieved"), 24);
  EXPECT_EQ(slurm::parse_sluid("sFSDJZRSE6CV00"), static_cast<int64_t>(18209847448877558784U));
  EXPECT_EQ(slurm::count_tasks("1-9:2,12"), 6);
  EXPECT_EQ(slurm::count_tasks("1-9,..."), std::nullopt);
}

TEST(SacctText, ReadsEveryFieldOfTheSampleCluster) {
  CollectingSink sink("Europe/Berlin");
  for (const char* file : {"examples/sacct-all-fields.txt.gz", "examples/sacct-never-eligible.txt"}) {
    Input input = Input::open(project_file(file));
    sources::read_source(input, {}, sink);
  }
  int64_t cpu_seconds = 0;
  size_t steps = 0;
  std::set<std::string> constraints;
  for (const model::PackedJob& packed : sink.jobs) {
    const model::Job job = packed.job();
    cpu_seconds += *job.elapsed * slurm::tres_count(job.tres_alloc.value_or(""), "cpu").value_or(0);
    steps += packed.steps().size();
    constraints.emplace(*job.constraints);
  }
  EXPECT_EQ(sink.jobs.size(), 5035);
  EXPECT_EQ(steps, 13469);
  EXPECT_EQ(cpu_seconds, 2960803833);
  EXPECT_THAT(constraints, testing::IsSupersetOf({"a100|h100", "[rome|skylake]"}));
  EXPECT_THAT(constraints, testing::Each(testing::Not(HasSubstr("4711"))));
}

TEST(SacctText, GivesTheSameJobInEveryLayout) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> files{
      {"JobID|JobName|Start|AllocTRES\n7|a b|2025-03-09T08:00:00|cpu=2,node=1\n", {}},
      {"JobID|JobName|Start|AllocTRES|\n7|a b|1741507200|cpu=2,node=1|\n", {}},
      {"JobID^|^JobName^|^Start^|^AllocTRES\n7^|^a b^|^2025-03-09T09:00:00+01:00^|^cpu=2,node=1", {}},
      {"JobID,JobName,Start,AllocTRES\n7,a b,2025-03-09T08:00:00,cpu=2,node=1\n", {}},
      {"March\r\n\r\n\"jobid\";\"JOBNAME\";\"start\";\"alloctres\"\r\n;;;\r\n7;\"a b\";2025-03-09 "
       "08:00:00;\"cpu=2,node=1\"\r\n",
       {}},
      {"$ sacct -P -o JobID,JobName\nJobID\tJobName\tStart\tAllocTRES\nJobID\tJobName\tStart\tAllocTRES\n"
       "7\ta b\t2025-03-09T08:00:00\tcpu=2,node=1\n[ada@login ~]$ \n",
       {}},
      {"JobID JobName               Start    AllocTRES \n----- ------- ------------------- ------------ \n"
       "7         a b 2025-03-09T08:00:00 cpu=2,node=1 \n",
       {}},
      {"7|#a b|#2025-03-09T08:00:00|#cpu=2,node=1|#\n", {"jobid", "JobN", "Start", "AllocTRES"}},
      {"7                   a b 2025-03-09T08:00:00 cpu=2,node=1 \n", {"JobID", "JobName", "Start", "AllocTRES%12"}},
  };
  for (const auto& [text, columns] : files) {
    SCOPED_TRACE(text);
    CollectingSink sink;
    sink.read(text, columns);
    ASSERT_EQ(sink.jobs.size(), 1);
    const model::Job job = sink.jobs[0].job();
    EXPECT_EQ(job.id, 7);
    EXPECT_EQ(job.name, "a b");
    EXPECT_EQ(job.start, at("2025-03-09T08:00:00"));
    EXPECT_EQ(job.tres_alloc, "cpu=2,node=1");
    EXPECT_EQ(job.user, std::nullopt);
  }
}

TEST(SacctText, SplitsNeighbouringFreeTextByLikelihood) {
  CollectingSink sink;
  sink.read(
      "JobID|Comment|Constraints|Elapsed\n1||a100|h100|00:00:01\n2|ticket|4711|rome&ib|00:00:01\n3|a|b||00:00:01\n");
  EXPECT_EQ(sink.jobs[0].job().constraints, "a100|h100");
  EXPECT_EQ(sink.jobs[1].job().comment, "ticket|4711");
  EXPECT_EQ(sink.jobs[2].job().comment, "a|b");
  EXPECT_THAT(sink.notes, Contains(HasSubstr("input:2: in 3 rows, free text holds the delimiter")));
}

TEST(SacctText, GuessesAnAccountOnlyFromEvidence) {
  const std::string header = "JobID|JobName|Account|Comment\n";
  EXPECT_THAT(refusal(header + "2|a|b|optics|c\n"),
              HasSubstr("input:2: free text in this row holds '|', which leaves Account in doubt"));
  CollectingSink sink;
  sink.read(header + "1|plain|optics|\n2|a|b|optics|c\n");
  EXPECT_EQ(sink.jobs[1].job().name, "a|b");
  EXPECT_THAT(refusal("JobID|JobName|NCPUS|Comment\n2|a|4|8|c\n"), HasSubstr("leaves NCPUS in doubt"));
}

TEST(SacctText, KeepsLineBreaksInTheFirstAndLastColumn) {
  CollectingSink sink;
  sink.read("JobID|State|SubmitLine\n1|FAILED|sbatch --wrap a\n\nb | c | d\n\n2|FAILED|srun\n");
  sink.read("JobName|JobID\nplain|3\ntwo\nlines|4\n");
  sink.read("JobID,State,JobName\r\n5,FAILED,\"say \"\"a,\r\nb\"\"\"\r\n");
  ASSERT_EQ(sink.jobs.size(), 5);
  EXPECT_EQ(sink.jobs[0].job().submit_line, "sbatch --wrap a\n\nb | c | d");
  EXPECT_EQ(sink.jobs[3].job().name, "two\nlines");
  EXPECT_EQ(sink.jobs[4].job().name, "say \"a,\nb\"");
}

TEST(SacctText, NamesTheLineAndCauseOfBadInput) {
  const std::string start = "JobID|JobName|State|AllocTRES\n1|a|FAILED|cpu=1,node=1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {start + "2|b\n3|c|FAILED|cpu=1,node=1\n", "input:3: the row has 2 cells where the header has 4"},
      {start + "2|b|DONE|cpu=1,node=1\n", "input:3: State is 'DONE', which is not a job state"},
      {start + "2|b|FAILED|cpu=1", "input:3: the file ends without a line end, so AllocTRES may be cut off"},
      {start + "2|b|FAI", "it seems cut off"},
      {start + "User|Account|Partition\nben|bio|main\n", "input:3: this header differs"},
      {"Job ID,User\n3901.0,ada\n", "input:2: the id ends in .0"},
      {"JobID|NCPUS\n1|12", "NCPUS may be cut off"},
      {"JobID|JobName\n1|a\n2", "input:3: "},
      {"JobID|Start\n1|03/04/2025 08:00\n", "Start is '03/04/2025 08:00', which is not a time"},
      {"JobID|Elapsed\n1|1:30\n", "Elapsed is '1:30', which is not a duration"},
      {"JobID|NCPUS\n1|2.00\n2|1.024\n", "input:3: NCPUS is '1.024', which is not a number"},
      {"JobID|AllocTRES\n1|cpu=4, gres/gpu=2\n", "which is not a list such as"},
      {"JobID|AllocTRES\n1|cpu=4,GRES/GPU=2\n", "which is not a list such as"},
      {"User|Elapsed\nada|00:00:01\n", "neither JobID nor JobIDRaw"},
      {"1|ada|00:00:01\n", "name its fields with --columns"},
      {"JobID        NCPUS \n------------ ----- \n12345678_12+     4 \n", "input:3: sacct cut the job id short"},
      {std::string("\177ELF\0\0", 6), "binary"},
      {"JobID|JobName\n1|" + std::string(10'001, '|') + "\n", "more than 10,000 delimiters"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refusal(text), HasSubstr(message));
  }
  EXPECT_THAT(refusal("1|ada\n", {"JobID", "Usr"}), HasSubstr("Did you mean 'User'?"));
}

TEST(SacctText, RefusesWhatPassesALimit) {
  std::string columns = "JobID";
  for (int count = 0; count < 512; ++count) {
    columns += "|User";
  }
  EXPECT_THAT(refusal(columns + "\n"), HasSubstr("input:1: the header has more than 512 columns"));
  EXPECT_THAT(refusal("JobID|JobName|State\n1|a" + std::string(10'001, '\n') + "b|FAILED\n"),
              HasSubstr("input:2: the row has 2 cells where the header has 3, and it does not end within 10,000"));
  EXPECT_THAT(refusal("JobID|JobName\n1|a\n2|" + std::string(Input::k_longest_line, 'x') + "\n"),
              HasSubstr("input:3: the line is longer than 16 MiB"));
}

TEST(SacctText, KeepsWhatIsCompleteOfCutValues) {
  CollectingSink sink;
  sink.read("JobID           Account      State    Elapsed                        AllocTRES   JobName \n"
            "------------ ---------- ---------- ---------- -------------------------------- --------- \n"
            "12345678_123 def-grp00+ CANCELLED+ 10-13:27:+ billing=32,cpu=32,mem=185600M,n+       run \n"
            "12345678_12+ def-grp00+ OUT_OF_ME+   00:00:01                                      batch \n"
            "4000_[4-40,+     optics    PENDING   00:00:00                                      sweep \n");
  ASSERT_EQ(sink.jobs.size(), 2);
  const model::Job job = sink.jobs[0].job();
  EXPECT_EQ(job.account, std::nullopt);
  EXPECT_EQ(job.state, "CANCELLED");
  EXPECT_EQ(job.elapsed, std::nullopt);
  EXPECT_EQ(job.tres_alloc, std::nullopt);
  EXPECT_EQ(job.tres_alloc_part, "billing=32,cpu=32,mem=185600");
  EXPECT_EQ(sink.jobs[0].steps().at(0).id, slurm::k_batch_step);
  EXPECT_EQ(sink.jobs[0].steps().at(0).state, "OUT_OF_MEMORY");
  EXPECT_EQ(model::job_label(sink.jobs[1].job()), "4000_[4-40,...]");
  EXPECT_THAT(sink.notes, Contains(HasSubstr("sacct cut Account, AllocTRES, Elapsed short")));
}

TEST(SacctText, SettlesTheRepeatedHourByOrderAndElapsed) {
  CollectingSink sink("Europe/Berlin");
  sink.read("JobID|Submit|Start|End|Elapsed\n"
            "1|2023-10-29T02:30:00|2023-10-29T02:40:00|2023-10-29T02:10:00|\n"
            "2|2023-10-29T01:00:00|2023-10-29T01:30:00|2023-10-29T02:30:00|02:00:00\n"
            "3|2023-10-29T02:10:00|2023-10-29T02:20:00|2023-10-29T02:30:00|00:10:00\n");
  EXPECT_EQ(sink.jobs[0].job().submit, at("2023-10-29T00:30:00"));
  EXPECT_EQ(sink.jobs[0].job().end, at("2023-10-29T01:10:00"));
  EXPECT_EQ(sink.jobs[0].job().start_other, std::nullopt);
  EXPECT_EQ(sink.jobs[1].job().end, at("2023-10-29T01:30:00"));
  EXPECT_EQ(sink.jobs[2].job().submit, at("2023-10-29T01:10:00"));
  EXPECT_EQ(sink.jobs[2].job().submit_other, at("2023-10-29T00:10:00"));
  EXPECT_EQ(sink.jobs[2].job().start_other, at("2023-10-29T00:20:00"));
}

TEST(SacctText, TellsRequestsFromAllocations) {
  CollectingSink sink;
  sink.read("JobID|State|Start|AllocCPUS|NodeList|AllocTRES|TotalCPU\n7_[1-9:2%4]|CANCELLED by 5|None|64|None "
            "assigned||00:00:00\n");
  sink.read("JobID|Elapsed|CPUTimeRAW\n8+1|00:01:00|240\n");
  const model::Job waiting = sink.jobs[0].job();
  EXPECT_EQ(waiting.id, 7);
  EXPECT_EQ(waiting.pending_task_count, 5);
  EXPECT_EQ(waiting.cancelled_by, 5);
  EXPECT_EQ(waiting.start, 0);
  EXPECT_EQ(waiting.req_cpus, 64);
  EXPECT_EQ(waiting.node_list, "");
  EXPECT_FALSE(waiting.alloc_cpus || waiting.tres_alloc || waiting.total_cpu_us);
  EXPECT_EQ(sink.jobs[1].job().id, std::nullopt);
  EXPECT_EQ(sink.jobs[1].job().alloc_cpus, 4);
}

TEST(SacctText, GivesStepsOfAnotherAttemptAStub) {
  CollectingSink sink;
  sink.read("JobID|Start|MaxVMSize|MaxRSS|MaxRSSNode|MinCPU\n7|2025-03-09T08:00:00||||\n"
            "7.batch|2025-03-09T08:00:00|2K|1K|c1|00:00:02\n7.0|2025-03-08T08:00:00||||\n");
  ASSERT_EQ(sink.jobs.size(), 2);
  EXPECT_EQ(sink.jobs[0].job().stub, 1);
  const model::Step batch = sink.jobs[1].steps().at(0);
  EXPECT_EQ(batch.in_max, "mem=1024,vmem=2048");
  EXPECT_EQ(batch.in_max_node, "mem=c1");
  EXPECT_EQ(batch.in_min, "cpu=2000");
}

constexpr std::string_view k_old_job = R"({"job_id": 9, "cluster": "c", "user": "ada", "allocation_nodes": 1,
  "array": {"job_id": 7, "task_id": 2, "task": null}, "nodes": "n1", "name": "a\"}", "required": {"CPUs": 4, "memory": 512},
  "state": {"current": "FAILED"}, "exit_code": {"return_code": null, "signal": {"signal_id": 11}},
  "time": {"submission": 100, "eligible": 4294967295, "start": 200, "end": 260, "elapsed": 60, "limit": 5},
  "steps": [{"step": {"id": "batch"}, "tres": {"requested": {"max": [{"type": "mem", "count": 9, "node": "n1"}]}}}],
  "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 1}, {"type": "cpu", "name": null, "count": 4}],
           "requested": [{"type": "mem", "count": 2048}, {"type": "node", "count": 1}]}})";

constexpr std::string_view k_new_job = R"({"job_id": 9, "cluster": "c", "user": "", "association": {"user": "ada"},
  "array": {"job_id": 7, "task_id": {"set": true, "infinite": false, "number": 2}, "task": ""}, "name": "a\"}",
  "required": {"CPUs": 4, "memory_per_cpu": {"set": true, "infinite": false, "number": 512}},
  "state": {"current": ["FAILED"]}, "exit_code": {"signal": {"id": {"set": true, "number": 11}}},
  "script": "#!/bin/sh\n#SBATCH --gres=gpu:1\n#SBATCH --export=KEY=secret\nrun --password secret\n",
  "time": {"submission": 100, "eligible": 0, "start": 200, "end": 260, "elapsed": 60, "limit": {"set": true, "number": 5}},
  "steps": [{"step": {"id": "9.batch"}, "tres": {"requested": {"max": [{"type": "mem", "count": 9, "node": "n1"}]}}}],
  "tres": {"allocated": [{"type": "cpu", "name": "", "count": 4}, {"type": "energy", "count": -2},
                         {"type": "gres", "name": "gpu", "count": 1}]}})";

TEST(SacctJson, ReadsOldAndNewFormsAlike) {
  CollectingSink sink;
  sink.read(fmt::format(R"({{"meta": {{"Slurm": {{"release": "22.05.8"}}}}, "errors": [], "jobs": [{}]}})", k_old_job));
  sink.read(fmt::format(R"({{"jobs": []}} [{}] {})", k_old_job, k_new_job));
  ASSERT_EQ(sink.jobs.size(), 3);
  EXPECT_EQ(sink.changes.size(), 1);
  EXPECT_THAT(sink.clusters, testing::Each("c"));
  for (const model::PackedJob& packed : sink.jobs) {
    const model::Job job = packed.job();
    EXPECT_EQ(model::job_label(job), "7_2");
    EXPECT_EQ(job.user, "ada");
    EXPECT_EQ(job.name, "a\"}");
    EXPECT_EQ(job.state, "FAILED");
    EXPECT_EQ(job.exit_status, 11);
    EXPECT_EQ(job.eligible, 0);
    EXPECT_EQ(job.time_limit_minutes, 5);
    EXPECT_EQ(job.tres_alloc, "cpu=4,gres/gpu=1");
    EXPECT_EQ(job.req_mem, "512c");
    EXPECT_EQ(packed.steps().at(0).id, slurm::k_batch_step);
    EXPECT_EQ(packed.steps().at(0).in_max_node, "mem=n1");
  }
  EXPECT_EQ(sink.jobs[2].job().script_options, "--gres=gpu:1");
}

TEST(SacctJson, DoubtsTheExitCodeThatOldReleasesGiveEveryJob) {
  CollectingSink sink;
  sink.read(
      R"({"jobs": [{"job_id": 8, "time": {}, "state": {"current": "FAILED"}, "exit_code": {"return_code": 0}}]})");
  EXPECT_EQ(sink.jobs.at(0).job().exit_status, std::nullopt);
}

TEST(SacctJson, LeavesAWrappedElapsedUnknown) {
  CollectingSink sink;
  sink.read(R"({"jobs": [{"job_id": 8, "time": {"start": 206, "end": 200, "elapsed": 4294967290}}]})");
  EXPECT_EQ(sink.jobs.at(0).job().elapsed, std::nullopt);
}

TEST(SacctJson, RefusesBrokenReplies) {
  EXPECT_THAT(refusal(fmt::format("{{\"jobs\": [\n{}", k_old_job)), HasSubstr("input:8: the JSON ends early"));
  EXPECT_THAT(refusal(R"({"jobs": [], "errors": [{"description": "Access denied"}]})"), HasSubstr("'Access denied'"));
  EXPECT_THAT(refusal(R"({"jobs": [{"job_id": 1, "time": {"start": "now"}}]})"), HasSubstr("\"start\" is not a whole"));
  EXPECT_THAT(refusal(R"({"jobs": [{"job_id": 1x}]})"), HasSubstr("input:1: the JSON is malformed"));
}

TEST(SacctJson, RefusesWhatPassesALimit) {
  const std::string start = R"({"jobs": [{"job_id": 1, "time": {}, "name": )";
  EXPECT_THAT(refusal(start + std::string(1025, '[') + std::string(1025, ']') + "}]}"), HasSubstr("too deep"));
  EXPECT_THAT(refusal(start + '"' + std::string(size_t{65} << 20, 'x')), HasSubstr("larger than 64 MiB"));
}

} // namespace
} // namespace tresor::test
