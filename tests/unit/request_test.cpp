#include "slurm/billing.hpp"
#include "slurm/request.hpp"

#include <gmock/gmock.h>

namespace tresor::slurm {
namespace {

using testing::ElementsAre;

Request first_of(std::string_view line, std::string_view script = {}, std::string_view name = {}) {
  return parse_submit_line(line, script, name).value().components.front();
}

TEST(Request, ReadsEveryWayToWriteAnOption) {
  const Request request = first_of("/usr/bin/sbatch -vN2-4 --ntasks 8 -c4 --part=gpu -A lab -q long --mem-per-cpu=2G "
                                   "-t 1-12 --array=0-15:4,20%2 --exclusive -C a&b job.sh");
  EXPECT_EQ(request.min_nodes, 2);
  EXPECT_EQ(request.max_nodes, 4);
  EXPECT_EQ(request.cpu_count(2), 32);
  EXPECT_EQ(request.mem_mib(2, 32, 0), 65536);
  EXPECT_EQ(request.partition, "gpu");
  EXPECT_EQ(request.account, "lab");
  EXPECT_EQ(request.qos, "long");
  EXPECT_EQ(request.time_limit_minutes, 36 * 60);
  EXPECT_EQ(request.array_tasks, 5);
  EXPECT_EQ(request.constraint, "a&b");
  EXPECT_TRUE(request.exclusive);
  EXPECT_TRUE(request.unreadable.empty());
}

TEST(Request, CountsGpusInEveryForm) {
  const std::vector<std::pair<std::string, int64_t>> on_two_nodes{{"--gres=gpu", 2},
                                                                  {"--gres gpu:a100", 2},
                                                                  {"--gres=gpu:2080ti:3,tmp:10G", 6},
                                                                  {"--gres=gpu:1g.5gb:2", 4},
                                                                  {"--gres=gres/gpu:2", 4},
                                                                  {"--gres=gpu:1,gpu:2", 4},
                                                                  {"--gres=gpu:1 --gres=none", 0},
                                                                  {"--gres=shard:4,mps:100,gpumem:8G", 0},
                                                                  {"-G3", 3},
                                                                  {"--gpus=a100:2,v100:1", 3},
                                                                  {"--gpus-per-node=2", 4},
                                                                  {"--gres=gpu:1 --gpus-per-node=2", 2},
                                                                  {"--gpus-per-task=1", 2},
                                                                  {"--gpus-per-task=2 --ntasks-per-node=2", 8},
                                                                  {"--tres-per-task=cpu=2,gres/gpu=1 -n5", 5},
                                                                  {"--ntasks-per-gpu=2 -n8", 4},
                                                                  {"--gpu-bind=closest --mem-per-gpu=1G", 0}};
  for (const auto& [options, gpus] : on_two_nodes) {
    EXPECT_EQ(total_of(first_of("sbatch " + options + " job.sh").gpu_counts(2)), gpus) << options;
  }
}

TEST(Request, LeavesOutTheWordsOfTheProgram) {
  for (const char* line :
       {"sbatch job.sh --gres=gpu:4", "srun -l --pty python train.py --gpus 4", "sbatch -J --gpus=4 job.sh",
        "sbatch --wrap=srun --gres=gpu:4 a.out", "salloc -N1 srun -G4 a.out", "srun -W 5 -- x -G4"}) {
    EXPECT_FALSE(first_of(line).names_gpus()) << line;
    EXPECT_FALSE(parse_submit_line(line)->doubtful.names_gpus()) << line;
  }
  EXPECT_EQ(parse_submit_line("sbatch -W job.sh -G4")->script, "job.sh");
  EXPECT_FALSE(parse_submit_line("qsub -l gpus=2"));
}

TEST(Request, DoubtsWhatLostQuotingLeavesOpen) {
  for (const char* line : {"sbatch --wrap=python train.py --gpus 4", "sbatch --comment=a long story -G4 job.sh"}) {
    EXPECT_FALSE(first_of(line).names_gpus()) << line;
    EXPECT_TRUE(parse_submit_line(line)->doubtful.names_gpus()) << line;
  }
  EXPECT_EQ(first_of("sbatch -J say \"-G1\" twice -G4 job.sh", "", "say `-G1` twice").gpus, (GpuCounts{{"", 4}}));
}

TEST(Request, KeepsOnlyResourcesOfAScript) {
  EXPECT_EQ(script_options("#!/bin/bash\r\n"
                           "#SBATCH -J \"a b\" --gres='gpu:2' # --mem=1G\r\n"
                           "\n"
                           "##SBATCH --nodes=9\n"
                           " #SBATCH --nodes=8\n"
                           "#SBATCH --export=TOKEN=secret --comment \"-n 7\" -o /secret\n"
                           "#SBATCH -n 4 --exclusive --mem=secret\n"
                           "#SBATCH hetjob\n"
                           "#SBATCH -pcpu\n"
                           "module load x\n"
                           "#SBATCH --time=5\n"),
            "--gres=gpu:2 --ntasks=4 --exclusive --mem=? : --partition=cpu");
}

TEST(Request, TheCommandLineOverridesEveryComponentOfTheScript) {
  const std::vector<std::string> arguments{"--gres=gpu:2", "--comment", "-n 9", "het.sh", "-n9"};
  const Submission submission = parse_sbatch_arguments(arguments, "--gres=gpu:1 --ntasks=3 --account=a : --ntasks=1");
  ASSERT_EQ(submission.components.size(), 2);
  EXPECT_EQ(submission.script, "het.sh");
  EXPECT_EQ(submission.components[0].tasks, 3);
  EXPECT_EQ(submission.components[0].gres, (GpuCounts{{"", 2}}));
  EXPECT_EQ(submission.components[1].gres, (GpuCounts{{"", 2}}));
  EXPECT_EQ(submission.components[1].account, "a");
}

TEST(Request, NamesWhatItCannotRead) {
  EXPECT_THAT(first_of("sbatch --gres=gpu:a:b -n x --frobnicate -N99999999999999 --mem").unreadable,
              ElementsAre("--gres=gpu:a:b", "--ntasks=x", "--frobnicate", "--nodes=99999999999999", "--mem="));
  EXPECT_GT(first_of("sbatch -n2147483647 --gpus-per-task=2147483647 --cpus-per-gpu=2147483647").cpu_count(1), 0);
}

TEST(Request, HasNoMoreComponentsThanSlurmAllows) {
  std::string line = "sbatch -n1";
  for (int count = 0; count < 200; ++count) {
    line += " : -n1";
  }
  EXPECT_EQ(parse_submit_line(line)->components.size(), 128);
}

TEST(Billing, CombinesTermsByTheRule) {
  const BillingWeights weights =
      parse_billing_weights("\"CPU=1,Mem=0.25G,GRES/gpu=10,GRES/gpu:A100=5,license/x=2\"").value();
  const std::vector<TresEntry> job = tres_entries("billing=9,cpu=4,gres/gpu:a100=2,gres/gpu=2,license/x=1,mem=32768");
  EXPECT_EQ(billing_of(job, weights), 4 + 8 + 20 + 10 + 2);
  EXPECT_EQ(billing_of(job, weights, billing_rule("CALCULATE_RUNNING,MAX_TRES")), 20 + 2);
  EXPECT_EQ(billing_of(job, weights, billing_rule("max_tres_gres")), 8 + 20 + 10 + 2);
  EXPECT_EQ(billing_of(job, {}), 4);
  EXPECT_FALSE(parse_billing_weights("CPU=one"));
}

} // namespace
} // namespace tresor::slurm
