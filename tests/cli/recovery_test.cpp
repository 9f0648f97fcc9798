#include "base/input.hpp"
#include "base/text.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using Texts = std::vector<std::string>;

constexpr std::string_view k_three_nodes = "ClusterName=lab\n"
                                           "NodeName=c1 CPUs=8 RealMemory=16000\n"
                                           "NodeName=ga1 CPUs=16 RealMemory=64000 MemSpecLimit=1000 Gres=gpu:a100:4\n"
                                           "NodeName=gv1 CPUs=8 RealMemory=32000 Gres=gpu:v100:2\n";

// Jobs of an hour, one a day, from the columns given.
std::string hour_jobs_with(std::string_view columns, const Texts& rows) {
  std::string text = fmt::format("JobID|State|Submit|Start|End|{}\n", columns);
  for (size_t id = 1; id <= rows.size(); ++id) {
    text += fmt::format("{0}|COMPLETED|2025-01-{0:02}T08:00:00|2025-01-{0:02}T08:00:00|2025-01-{0:02}T09:00:00|{1}\n",
                        id, rows[id - 1]);
  }
  return text;
}

// Such as "2 submit-line", or "1..4" where there are only bounds.
Texts gpus_of(const Program& program) {
  Texts found;
  for (const JsonRow& job : program.rows({"jobs", "--fields", "gpus,gpus_source,gpus_least,gpus_most"})) {
    found.push_back(job.at("gpus") != "null" ? job.at("gpus") + " " + job.at("gpus_source")
                                             : job.at("gpus_least") + ".." + job.at("gpus_most"));
  }
  return found;
}

Texts memory_of(const Program& program) {
  Texts found;
  for (const JsonRow& job : program.rows({"jobs"})) {
    found.push_back(job.at("mem_mib") != "null" ? job.at("mem_mib") + " " + job.at("mem_source") : "null");
  }
  return found;
}

TEST(Recovery, GpusOfARealClusterThatDidNotTrackThem) {
  const Program program;
  const std::string capture = project_file("examples/untracked-gpu/");
  const auto first_five = [&] { return column(program.rows({"jobs", "--job", "1,2,3,4,5"}), "gpus"); };
  program.output({"import", "--tz", "Europe/Berlin", capture + "mysqldump.sql.gz", capture + "slurm.conf"});
  EXPECT_THAT(first_five(), ElementsAre("0", "2", "1", "null", "2"));
  program.output({"import", capture + "scontrol-show-job.txt"});
  EXPECT_THAT(first_five(), ElementsAre("0", "2", "1", "1", "2"));
}

TEST(Recovery, ASnapshotThatMayBeCutDoesNotDenyGpus) {
  const std::string head = " JobName=a\n   UserId=ann(7) GroupId=g(8)\n   JobState=RUNNING RunTime=00:01:00\n"
                           "   SubmitTime=2025-03-01T00:00:00 StartTime=2025-03-01T00:00:00\n"
                           "   Partition=p NodeList=ga1\n   NumNodes=1 NumCPUs=2\n   TRES=cpu=2,node=1\n";
  const std::string tail = "   WorkDir=/w\n   Power=\n";
  const Program program;
  program.import(std::string(k_three_nodes));
  program.import(
      fmt::format("JobId=1{0}{1}\nJobId=2{0}\nJobId=3{0}{1}   TresPerNode=gres:gpu:2\nJobId=4{0}{1}", head, tail));
  EXPECT_THAT(gpus_of(program), ElementsAre("0 snapshot", "0..4", "2 snapshot", "0..4"));
}

// The allocations are those that Slurm 22.05 made for these requests.
TEST(Recovery, ARequestGivesANumberOnlyWhereSlurmHadNoChoice) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"c1|cpu=1,node=1|sbatch job.sh", "0 no-gpu-nodes"},
      {"ga1|cpu=1,node=1|sbatch job.sh", "0..4"},
      {"ga1|cpu=1,node=1|sbatch --wrap=true", "0..4"},
      {"ga1|cpu=1,node=1|sbatch --wrap=python train.py --gpus 4", "0..4"},
      {"ga1|cpu=1,node=1|sbatch --gres=gpu:1 --wrap=python train.py --gpus 4", "1 submit-line"},
      {"ga1,gv1|cpu=20,node=2|sbatch --gres=gpu:1 -n20 job.sh", "2 submit-line"},
      {"gv1|cpu=8,node=1|sbatch --exclusive --wrap=true", "2 whole-node"},
      {"ga1|cpu=16,node=1|sbatch --exclusive --gres=gpu:1 job.sh", "4 whole-node"},
      {"ga1|cpu=1,node=1|sbatch --exclusive=user --gres=gpu:1 job.sh", "1 submit-line"},
      {"ga1|cpu=16,node=1|sbatch --gres=gpu:1 job.sh", "1..4"},
      {"ga1|cpu=16,node=1|sbatch --gres=gpu:1 -c16 job.sh", "1 submit-line"},
      {"ga1|cpu=16,node=1|sbatch -c16 job.sh", "0..4"},
      {"ga1|cpu=1,node=1|sbatch --gpus-per-socket=1 --sockets-per-node=2 --wrap=true", "1..4"},
      {"ga1|cpu=3,node=1|sbatch --gpus-per-task=1 -n3 job.sh", "3 submit-line"},
      {"ga1|cpu=3,node=1|sbatch --gpus-per-task=1 job.sh", "1..3"},
      {"ga1,gv1|cpu=4,node=2|srun --gpus-per-task=1 -n3 --ntasks-per-node=2 x", "3..4"},
      {"ga1|cpu=4,node=1|srun --ntasks-per-gpu=2 -n4 x", "2 submit-line"},
      {"gv1|cpu=1,node=1|srun --gres=gpu:4 x", "0..2"},
      {"x9|cpu=1,node=1|srun --exclusive -G1 x", "1..null"},
  };
  Texts rows;
  Texts expected;
  for (const auto& [row, gpus] : cases) {
    rows.push_back(row);
    expected.push_back(gpus);
  }
  const Program program;
  program.import(std::string(k_three_nodes));
  program.import(hour_jobs_with("NodeList|AllocTRES|SubmitLine", rows));
  EXPECT_THAT(gpus_of(program), ElementsAreArray(expected));
}

TEST(Recovery, FromAStoredScriptAndFromOldColumns) {
  const Program program;
  program.import(hour_jobs_with("AllocTRES|ReqGRES",
                                {"cpu=2,node=2|gpu:2", "cpu=2,node=2|PER_JOB:gpu:3", "cpu=2,node=2|PER_TASK:gpu:1"}));
  program.import(R"({"jobid":9,"username":"ada","@submit":"2025-02-01T08:00:00","@start":"2025-02-01T08:00:00",)"
                 R"("@end":"2025-02-01T09:00:00","elapsed":3600,"nodes":"g[1-2]","total_cpus":2,"total_nodes":2,)"
                 R"("state":"COMPLETED","script":"#!/bin/sh\n#SBATCH --gres=gpu:a100:3\nsrun -G1 x\n"})"
                 "\n");
  EXPECT_THAT(gpus_of(program), ElementsAre("4 req-gres", "3 req-gres", "1..null", "6 script"));
  EXPECT_EQ(program.rows({"jobs", "--job", "9", "--fields", "other_tres"}).at(0).at("other_tres"), "gres/gpu:a100=6");
}

TEST(Recovery, BillingCountsOnlyWhereItNeedsGpusToAddUp) {
  const Program program;
  program.import(hour_jobs_with(
      "Partition|NodeList|AllocTRES|SubmitLine",
      {"gpu|ga1|billing=36,cpu=4,mem=8G,node=1|sbatch x", "gpu|ga1|billing=6,cpu=4,mem=8G,node=1|sbatch x",
       "gpu|ga1|billing=11,cpu=4,mem=8G,node=1|sbatch x", "gpu|ga1|billing=36,cpu=4,mem=8G,node=1|sbatch -G1 x"}));
  program.import(std::string(k_three_nodes) +
                 "PartitionName=gpu Nodes=ga1 TRESBillingWeights=\"CPU=1,Mem=0.25G,GRES/gpu=10\"\n");
  EXPECT_THAT(gpus_of(program), ElementsAre("3 billing", "0..4", "0..4", "0..4"));
}

TEST(Recovery, NoGpusMeansZeroOnlyOnceTheyWereTracked) {
  const std::string tracking = std::string(k_three_nodes) + "AccountingStorageTRES=gres/gpu\n";
  const std::string silent = "ga1|cpu=1,node=1|sbatch x";
  const auto gpus_beside = [&](const std::string& conf, const std::string& other) {
    const Program program;
    program.import(hour_jobs_with("NodeList|AllocTRES|SubmitLine", {silent, other, silent}));
    program.import(conf);
    return gpus_of(program);
  };
  EXPECT_THAT(gpus_beside(tracking, "ga1|cpu=1,gres/gpu=1,node=1|sbatch x"),
              ElementsAre("0..4", "1 recorded", "0 recorded"));
  EXPECT_THAT(gpus_beside(tracking, silent), ElementsAre("0 recorded", "0 recorded", "0 recorded"));

  // The file has been mended since these jobs ran.
  EXPECT_THAT(gpus_beside(tracking, "ga1|cpu=1,node=1|sbatch -G2 x"), ElementsAre("0..4", "2 submit-line", "0..4"));

  // Only one type is tracked, and these jobs may have had the other.
  EXPECT_THAT(gpus_beside(std::string(k_three_nodes) + "AccountingStorageTRES=gres/gpu:v100\n",
                          "gv1|cpu=1,gres/gpu:v100=1,node=1|sbatch x"),
              ElementsAre("0..4", "1 recorded", "0..4"));
}

std::string history_without(const Texts& names) {
  std::string text;
  Input input = Input::open(project_file("examples/sacct-all-fields.txt.gz"));
  while (const std::optional<std::string_view> line = input.line()) {
    text.append(*line).append("\n");
  }
  for (const std::string& name : names) {
    for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
      text[at] = 'x';
    }
  }
  return text;
}

// The figures of docs/reference/recovery.md: the GPUs of the sample history are hidden, recovered and compared.
TEST(Recovery, GivesNoWrongValueOnAHistoryWhoseTruthIsKnown) {
  using Counts = std::map<std::string, int>;
  const auto jobs_of = [](const std::string& history, bool with_configuration) {
    const Program program;
    program.import(history, {"--tz", "Europe/Berlin"});
    if (with_configuration) {
      program.output({"import", project_file("examples/slurm.conf")});
    }
    return program.rows({"jobs", "--fields", "gpus,gpus_source,gpus_least,gpus_most"});
  };
  const Texts truth = column(jobs_of(history_without({}), false), "gpus");
  const auto recovered = [&](const std::vector<JsonRow>& jobs) {
    Counts by_source;
    for (size_t index = 0; index < truth.size(); ++index) {
      const JsonRow& job = jobs.at(index);
      const bool is_known = job.at("gpus") != "null";
      const int64_t had = parse_int(truth[index]).value_or(0); // The history tracks GPUs from its first day.
      const bool is_right = parse_int(job.at(is_known ? "gpus" : "gpus_least")) <= had &&
                            had <= parse_int(job.at(is_known ? "gpus" : "gpus_most")).value_or(had);
      const std::string if_unknown = had > 0 ? "unknown, had some" : "unknown, had none";
      const std::string source = is_known ? job.at("gpus_source") : if_unknown;
      ++by_source[is_right ? source : "wrong"];
    }
    return by_source;
  };
  const std::string unbilled = history_without({"gres/gpu", "billing="});
  EXPECT_EQ(
      recovered(jobs_of(unbilled, false)),
      (Counts{{"not-started", 118}, {"submit-line", 403}, {"unknown, had none", 3959}, {"unknown, had some", 497}}));
  EXPECT_EQ(recovered(jobs_of(unbilled, true)),
            (Counts{{"not-started", 118}, {"submit-line", 403}, {"no-gpu-nodes", 3959}, {"unknown, had some", 497}}));
  EXPECT_EQ(recovered(jobs_of(history_without({"gres/gpu"}), true)), (Counts{{"not-started", 118},
                                                                             {"submit-line", 403},
                                                                             {"no-gpu-nodes", 3959},
                                                                             {"billing", 475},
                                                                             {"unknown, had some", 22}}));
}

TEST(Recovery, MemoryOfAPartitionThatDoesNotRecordIt) {
  const Program program;
  program.output({"import", project_file("tests/data/cases/memory-not-recorded.txt")});
  EXPECT_THAT(memory_of(program), ElementsAre("null", "24576 req-mem", "36864 recorded"));
  program.output({"import", project_file("tests/data/cases/memory-not-recorded.conf")});
  EXPECT_THAT(memory_of(program), ElementsAre("576000 whole-node", "24576 req-mem", "36864 recorded"));
}

TEST(Recovery, MemoryIsNeverTakenFromSlurmsEstimate) {
  const Program program;
  program.import(std::string(k_three_nodes) +
                 "PartitionName=gpu Nodes=ga1,gv1\nPartitionName=cpu Nodes=c1 DefMemPerCPU=500\n");
  program.import(hour_jobs_with("Partition|NodeList|AllocTRES|ReqTRES|SubmitLine",
                                {"gpu|gv1|cpu=1,node=1|cpu=1,mem=2G,node=1|sbatch x",
                                 "gpu|gv1|cpu=1,node=1|cpu=1,mem=62.50G,node=1|sbatch x",
                                 "gpu|ga1|cpu=1,node=1|cpu=1,mem=62.50G,node=1|srun x",
                                 "gpu|ga1,gv1|cpu=2,node=2|cpu=2,mem=125G,node=2|sbatch --mem=0 x",
                                 "gpu|ga1|cpu=2,node=1|cpu=1,mem=100M,node=1|sbatch --mem-per-cpu=100 x",
                                 "gpu|ga1|cpu=2,node=1|cpu=2,node=1|sbatch -G2 --mem-per-gpu=3G x",
                                 "cpu|c1|cpu=4,node=1|cpu=4,node=1|srun -n4 x"}));
  EXPECT_THAT(memory_of(program), ElementsAre("2048 req-tres", "null", "null", "95000 whole-node", "200 submit-line",
                                              "6144 submit-line", "2000 default"));
}

} // namespace
} // namespace tresor::test
