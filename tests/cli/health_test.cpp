#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Job 1 has four tasks on two nodes, 2 runs two steps side by side and then a third, and 3 was never measured.
constexpr std::string_view k_measured =
    "JobID|User|State|Start|End|AllocTRES|NTasks|TotalCPU|MaxRSS|TRESUsageInTot|ConsumedEnergyRaw\n"
    "1|ada|COMPLETED|2025-01-31T23:00:00|2025-02-01T01:00:00|cpu=8,gres/gpu=4,mem=16G,node=2||04:00:00|||9000\n"
    "1.batch||COMPLETED|2025-01-31T23:00:00|2025-02-01T01:00:00|cpu=4,node=1|1|00:00:00|0|mem=0|4000\n"
    "1.0||COMPLETED|2025-01-31T23:00:00|2025-02-01T01:00:00|cpu=8,node=2|4|04:00:00|2G|gres/gpumem=6G,gres/"
    "gpuutil=100,mem=4G|8000\n"
    "2|ada|COMPLETED|2025-01-10T08:00:00|2025-01-10T09:00:00|cpu=2,mem=8G,node=1||01:30:00|||0\n"
    "2.0||COMPLETED|2025-01-10T08:00:00|2025-01-10T08:30:00|cpu=1,node=1|1|00:30:00|3G|mem=3G|0\n"
    "2.1||COMPLETED|2025-01-10T08:00:00|2025-01-10T08:30:00|cpu=1,node=1|1|00:30:00|3G|mem=3G|0\n"
    "2.2||COMPLETED|2025-01-10T08:30:00|2025-01-10T09:00:00|cpu=2,node=1|1|00:30:00|5G|mem=5G|0\n"
    "3|ben|COMPLETED|2025-01-10T08:00:00|2025-01-10T18:00:00|cpu=64,mem=8G,node=1||00:00:00|||0\n";

TEST(Efficiency, RanksJobsAndLeavesTheUnmeasuredUnknown) {
  const Program program;
  program.import(std::string(k_measured));
  const std::vector<JsonRow> jobs = program.rows({"efficiency"});
  EXPECT_THAT(column(jobs, "job_id"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(column(jobs, "cpu_efficiency"), ElementsAre("0.25", "0.75", "null"));
  EXPECT_THAT(column(jobs, "cpu_seconds_wasted"), ElementsAre("43200", "1800", "null"));
  EXPECT_THAT(column(jobs, "mem_peak_mib"), ElementsAre("4096", "6144", "null"));
  EXPECT_THAT(column(jobs, "gpu_peak_efficiency"), ElementsAre("0.25", "null", "null"));
  EXPECT_THAT(column(jobs, "gpu_mem_peak_mib"), ElementsAre("6144", "null", "null"));
  EXPECT_THAT(column(jobs, "energy_joules"), ElementsAre("9000", "null", "null"));
  EXPECT_THAT(column(program.rows({"efficiency", "--limit", "1", "--rank", "mem"}), "job_id"), ElementsAre("1"));
}

TEST(Efficiency, SumsWholeJobsWhereTheyEnded) {
  const Program program;
  program.import(std::string(k_measured));
  const std::vector<JsonRow> users = program.rows({"efficiency", "--by", "user"});
  EXPECT_THAT(column(users, "cpu_seconds"), ElementsAre("64800", "null"));
  EXPECT_THAT(column(users, "cpu_seconds_used"), ElementsAre("19800", "null"));
  EXPECT_THAT(column(program.rows({"efficiency", "--by", "month"}), "cpu_seconds"), ElementsAre("7200", "57600"));
  EXPECT_THAT(column(program.rows({"efficiency", "--period", "2025-01"}), "job_id"), ElementsAre("2", "3"));
}

TEST(Efficiency, CountsEveryTaskWhereOnlyTheLargestIsKnown) {
  const Program program;
  program.import("JobID|State|Elapsed|AllocTRES|NTasks|MaxRSS\n"
                 "1|COMPLETED|01:00:00|cpu=8,mem=16G,node=2||\n"
                 "1.0|COMPLETED|01:00:00|cpu=8,node=2|8|1G\n");
  EXPECT_THAT(column(program.rows({"efficiency"}), "mem_peak_efficiency"), ElementsAre("0.5"));
}

TEST(Efficiency, NamesAUserKnownOnlyByNumber) {
  const Program program;
  program.import("JobID|UID|State|Elapsed|AllocTRES|TotalCPU\n1|1001|COMPLETED|01:00:00|cpu=4|01:00:00\n");
  program.import("ada:x:1001:100:Ada:/home/ada:/bin/sh\n");
  EXPECT_THAT(column(program.rows({"efficiency"}), "user"), ElementsAre("ada"));
}

constexpr std::string_view k_sound =
    "ClusterName=lab\n"
    "SelectType=select/cons_tres\n"
    "SelectTypeParameters=CR_Core_Memory\n"
    "GresTypes=gpu\n"
    "AccountingStorageType=accounting_storage/slurmdbd\n"
    "AccountingStorageEnforce=associations,limits\n"
    "AccountingStorageTRES=license/x,gres/gpu,gres/gpu:a100\n"
    "JobAcctGatherType=jobacct_gather/linux\n"
    "NodeName=g[1-2] CPUs=16 RealMemory=65536 Gres=gpu:a100:4\n"
    "PartitionName=gpu Nodes=g[1-2] TRESBillingWeights=\"CPU=1,Mem=0.25G,GRES/gpu=8\"\n";

std::string sound_but(std::string_view old, std::string_view replacement) {
  std::string conf(k_sound);
  return conf.replace(conf.find(old), old.size(), replacement);
}

std::vector<JsonRow> findings_in(const std::string& text) {
  const Program program;
  program.import(text);
  return program.rows({"doctor"});
}

TEST(Doctor, IsSilentOnSoundClusters) {
  EXPECT_THAT(findings_in(std::string(k_sound)), IsEmpty());
  const std::string good = project_file("examples/live/");
  const Program program;
  for (const char* file : {"mysqldump.sql.gz", "slurm.conf", "slurmctld.log"}) {
    program.output({"import", "--tz", "Europe/Berlin", good + file});
    EXPECT_THAT(program.rows({"doctor", "--strict"}), IsEmpty()) << file;
  }
}

TEST(Doctor, NamesEachFaultOfAConfigurationWithItsFix) {
  struct Fault {
    std::string_view old, replacement;
    std::vector<std::string> checks;
    std::string fix;
  };
  const std::vector<Fault> faults{
      {",gres/gpu,gres/gpu:a100",
       "",
       {"gpu-not-tracked"},
       "\nAccountingStorageTRES=license/x,gres/gpu,gres/gpu:a100\n"},
      {",gres/gpu:a100", "", {"gpu-types-not-tracked"}, "\nAccountingStorageTRES=license/x,gres/gpu,gres/gpu:a100\n"},
      {"CR_Core_Memory",
       "CR_LLN,CR_CPU",
       {"memory-not-tracked", "billing-lacks-memory"},
       "\nSelectTypeParameters=CR_CPU_Memory,CR_LLN\n"},
      {"CR_Core_Memory", "CR_Core", {"memory-not-tracked", "billing-lacks-memory"}, "\nDefMemPerCPU=4096\n"},
      {"PartitionName=gpu",
       "PartitionName=gpu SelectTypeParameters=CR_Socket",
       {"memory-not-tracked", "billing-lacks-memory"},
       "\nPartitionName=gpu Nodes=g[1-2] SelectTypeParameters=CR_Socket_Memory "
       "TRESBillingWeights=\"CPU=1,Mem=0.25G,GRES/gpu=8\"\n"},
      {" RealMemory=65536", "", {"real-memory-unset", "billing-lacks-memory"}, "slurmd -C"},
      {"jobacct_gather/linux",
       "jobacct_gather/none",
       {"usage-not-gathered"},
       "\nJobAcctGatherType=jobacct_gather/linux\n"},
      {",GRES/gpu=8", "", {"billing-ignores-gpus"}, "TRESBillingWeights=\"CPU=1,Mem=0.25G,GRES/gpu=8\""},
      {",limits", "", {"limits-not-enforced"}, "\nAccountingStorageEnforce=associations,limits\n"},
      {",limits", ",nosteps,limits", {"steps-not-stored"}, "\nAccountingStorageEnforce=associations,limits\n"},
  };
  for (const Fault& fault : faults) {
    const std::vector<JsonRow> findings = findings_in(sound_but(fault.old, fault.replacement));
    ASSERT_EQ(column(findings, "check"), fault.checks) << fault.old;
    EXPECT_THAT(findings[0].at("fix"), HasSubstr(fault.fix));
    EXPECT_EQ(findings[0].at("jobs"), "null");
  }
}

TEST(Doctor, CountsTheJobsAffectedAndSeesThemMended) {
  const std::string header = "JobID|Partition|State|Submit|Start|End|AllocTRES|SubmitLine\n";
  const Program program;
  program.import(
      header +
      "1|gpu|COMPLETED|2025-01-10T08:00:00|2025-01-10T08:00:00|2025-01-10T10:00:00|cpu=4,node=1|srun -G a100:2 x\n"
      "2|cpu|COMPLETED|2025-01-11T08:00:00|2025-01-11T08:00:00|2025-01-11T09:00:00|cpu=1,node=1|srun x\n");
  const std::vector<JsonRow> findings = program.rows({"doctor"});
  ASSERT_THAT(column(findings, "check"), ElementsAre("gpu-not-tracked", "memory-not-tracked"));
  EXPECT_THAT(column(findings, "jobs"), ElementsAre("1", "2"));
  EXPECT_THAT(column(findings, "job_seconds"), ElementsAre("7200", "10800"));
  EXPECT_EQ(findings[0].at("since"), "2025-01-10T08:00:00+00:00");
  EXPECT_EQ(findings[0].at("needs_restart"), "true");
  EXPECT_THAT(findings[0].at("fix"), HasSubstr("\nAccountingStorageTRES=gres/gpu,gres/gpu:a100\n"));
  EXPECT_EQ(program.run({"doctor", "--strict"}).exit_code, 1);

  program.import(header + "3|gpu|COMPLETED|2025-02-10T08:00:00|2025-02-10T08:00:00|2025-02-10T10:00:00|"
                          "cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=1G,node=1|srun -G a100:2 x\n");
  EXPECT_THAT(column(program.rows({"doctor"}), "check"), ElementsAre("gpu-missing-earlier", "memory-missing-earlier"));
  EXPECT_THAT(program.rows({"doctor", "--strict", "--from", "2025-02-01"}), IsEmpty());
}

TEST(Doctor, FailsStrictlyThoughItsReaderLeavesALongListEarly) {
  std::string jobs = "Cluster|JobID|State|Submit|Start|End|AllocTRES|SubmitLine\n";
  for (int cluster = 0; cluster < 100; ++cluster) {
    jobs +=
        fmt::format("c{}|1|COMPLETED|2025-01-10T08:00|2025-01-10T08:00|2025-01-10T09:00|cpu=1|srun -G 1 x\n", cluster);
  }
  const Program program;
  program.import(jobs);
  ASSERT_GT(program.output({"doctor", "--format", "json"}).size(), 64U << 10);
  EXPECT_EQ(program.run_unread({"doctor", "--strict", "--format", "json"}).exit_code, 1);
}

TEST(Doctor, FindsThePartitionWithoutMemoryFromJobsAlone) {
  const Program program;
  program.output({"import", project_file("tests/data/cases/memory-not-recorded.txt")});
  const std::vector<JsonRow> findings = program.rows({"doctor"});
  ASSERT_THAT(column(findings, "check"), ElementsAre("memory-not-tracked"));
  EXPECT_THAT(findings[0].at("evidence"), HasSubstr("partition gpu"));
  EXPECT_EQ(findings[0].at("jobs"), "2");
}

TEST(Doctor, FindsRunawayJobs) {
  const std::vector<JsonRow> findings =
      findings_in("JobID|State|Start|End|Elapsed|Timelimit|AllocTRES\n"
                  "1|RUNNING|2025-01-01T00:00:00|Unknown|30-00:00:00|01:00:00|cpu=2,mem=1G\n"
                  "2|RUNNING|2025-01-01T00:00:00|Unknown|30-00:00:00|UNLIMITED|cpu=2,mem=1G\n"
                  "3|RUNNING|2025-01-30T22:59:00|Unknown|01:01:00|01:00:00|cpu=2,mem=1G\n");
  ASSERT_THAT(column(findings, "check"), ElementsAre("runaway-jobs"));
  EXPECT_EQ(findings[0].at("cpu_seconds"), std::to_string(2 * 30 * 86400));
}

TEST(Doctor, TellsAGapInTheDataFromAnOutage) {
  const auto month = [](bool ids_run_on) {
    std::string text = "JobID|State|Submit|Start|Elapsed|AllocTRES\n";
    for (int day = 1, id = 1; day <= 28; ++day) {
      const bool is_gap = day >= 12 && day < 16;
      for (int hour = 0; hour < 20; ++hour, id += !is_gap || ids_run_on ? 1 : 0) {
        const std::string time = fmt::format("2025-02-{:02}T{:02}:00:00", day, hour);
        text += is_gap ? "" : fmt::format("{0}|COMPLETED|{1}|{1}|00:10:00|cpu=1,mem=1G\n", id, time);
      }
    }
    return text;
  };
  EXPECT_THAT(column(findings_in(month(true)), "check"), ElementsAre("data-gap"));
  EXPECT_THAT(findings_in(month(false)), IsEmpty());
}

TEST(Doctor, CountsTheJobsBelowAnAccountsBudget) {
  const Program program;
  program.import(std::string(k_sound));
  program.import("Cluster|Account|User|Partition|Par Name|ID|GrpTRESMins\nlab|science|||root|2|cpu=60\n"
                 "lab|optics|||science|3|\n");
  program.import("JobID|Account|State|Start|End|AllocTRES\n"
                 "1|optics|COMPLETED|2025-01-10T08:00:00|2025-01-10T09:00:00|cpu=2,mem=1G\n");
  const std::vector<JsonRow> findings = program.rows({"doctor"});
  ASSERT_THAT(column(findings, "check"), ElementsAre("budget-decays"));
  EXPECT_EQ(findings[0].at("jobs"), "1");
}

TEST(Doctor, ReadsBudgetsPurgingAndTheRelease) {
  const Program program;
  program.import("Configuration data as of 2025-01-10T08:00:00\n"
                 "AccountingStorageEnforce = associations,limits\nAccountingStorageTRES = cpu,mem,gres/gpu\n"
                 "AccountingStorageType = accounting_storage/slurmdbd\nClusterName = lab\n"
                 "JobAcctGatherType = jobacct_gather/linux\nPriorityType = priority/multifactor\n"
                 "SelectTypeParameters = CR_CORE_MEMORY\nSLURM_VERSION = 20.02.2\n");
  program.import(
      "Name|Priority|Flags|UsageFactor|GrpTRESMins\ngrant|0||1.000000|cpu=6000\nbank|0|NoDecay|1.000000|cpu=60\n");
  program.import("DbdHost=db\nStorageType=accounting_storage/"
                 "mysql\nPurgeJobAfter=12month\nPurgeStepAfter=1month\nArchiveSteps=yes\n");
  const std::vector<JsonRow> findings = program.rows({"doctor"});
  ASSERT_THAT(column(findings, "check"), ElementsAre("sreport-undercounts-gpus", "budget-decays", "records-purged"));
  EXPECT_EQ(findings[1].at("fix"), "sacctmgr modify qos grant set Flags+=NoDecay");
  EXPECT_THAT(findings[2].at("evidence"), HasSubstr("With PurgeJobAfter=12month, slurmdbd"));
}

} // namespace
} // namespace tresor::test
