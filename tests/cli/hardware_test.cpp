#include "base/text.hpp"
#include "support/program.hpp"

#include <gmock/gmock.h>

namespace tresor::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;
using testing::UnorderedElementsAre;

void import_live(const Program& tresor, const std::vector<std::string>& files) {
  Program::Words words{"import", "--tz", "Europe/Berlin"};
  for (const std::string& file : files) {
    words.push_back(project_file("examples/live/" + file));
  }
  tresor.output(words);
}

int64_t sum(const std::vector<JsonRow>& rows, const std::string& key) {
  int64_t total = 0;
  for (const std::string& value : column(rows, key)) {
    total += parse_int(value).value();
  }
  return total;
}

JsonRow job(const Program& tresor, const std::string& id) {
  return tresor.rows({"jobs", "--job", id, "--fields", "all"}).at(0);
}

TEST(Hardware, ABootShowsInFeaturesAndWaitsWhicheverFileComesFirst) {
  for (std::vector<std::string> files{"mysqldump.sql.gz", "slurmctld.log", "slurm.conf"};
       const bool reversed : {false, true}) {
    const Program tresor;
    for (size_t index = 0; index < files.size(); ++index) {
      import_live(tresor, {files[reversed ? files.size() - 1 - index : index]});
    }
    EXPECT_THAT(job(tresor, "18"),
                IsSupersetOf({Pair("features_requested", "quad&cache"), Pair("features_used", "knl,quad,cache"),
                              Pair("configuring_seconds", "16"), Pair("configuring_charged", "0")}));
    EXPECT_THAT(tresor.rows({"waits", "--partition", "eco"}).at(0),
                IsSupersetOf({Pair("queued_median_seconds", "0"), Pair("configuring_p95_seconds", "16"),
                              Pair("wait_seconds", "16")}));
    EXPECT_THAT(tresor.rows({"waits", "--job", "9"}).at(0),
                IsSupersetOf({Pair("held_seconds", "40"), Pair("configuring_seconds", "0")}));
    EXPECT_THAT(
        tresor.rows({"features", "--job", "6"}).at(0),
        IsSupersetOf({Pair("features_matched", "ib,intel,amd"), Pair("features_used", "intel,skylake,ib,amd,rome")}));
  }
}

TEST(Hardware, ASnapshotAloneTimesABoot) {
  const Program tresor;
  import_live(tresor, {"scontrol-show-job.configuring.txt", "scontrol-show-job.txt"});
  EXPECT_THAT(job(tresor, "18"),
              IsSupersetOf({Pair("configuring_seconds", "16"), Pair("configuring_source", "snapshot")}));
}

TEST(Hardware, TheControllersRecordsAddNothingToThoseOfTheDatabase) {
  const Program tresor;
  import_live(tresor, {"mysqldump.sql.gz", "slurm.conf"});
  const auto usage = tresor.rows({"usage", "--by", "class"});
  const auto nodes = tresor.rows({"nodes", "--by", "change"});
  import_live(tresor,
              {"jobcomp.txt", "scontrol-show-job.txt", "scontrol-show-job.running.txt", "scontrol-show-node.txt",
               "scontrol-show-partition.txt", "scontrol-show-config.txt", "gres.conf", "slurmctld.log"});
  EXPECT_EQ(tresor.rows({"usage", "--by", "class"}), usage);
  EXPECT_EQ(tresor.rows({"nodes", "--by", "change"}), nodes);
  EXPECT_EQ(sum(usage, "cpu_seconds"), 336);
}

TEST(Hardware, ElasticsearchDocumentsAreJobsWithoutTheirScripts) {
  const Program tresor;
  import_live(tresor, {"jobcomp-elasticsearch.ndjson"});
  EXPECT_THAT(job(tresor, "2"), IsSupersetOf({Pair("gpus", "2"), Pair("cluster", "lab")}));
  EXPECT_EQ(job(tresor, "8").at("start"), "2026-12-25T12:11:58+01:00");
  EXPECT_EQ(job(tresor, "4").at("script_options").find("srun"), std::string::npos);
}

TEST(Hardware, AllocationsAddUpToUsageAndThePartsToCapacity) {
  const Program tresor;
  tresor.output({"import", "--tz", "Europe/Berlin", project_file("examples/mysqldump.sql.gz"),
                 project_file("examples/slurm.conf")});
  const auto usage = tresor.rows({"usage", "--period", "2025-03"});
  for (const std::string by : {"has-gpu", "class,week", "node", "gpu-type"}) {
    const auto rows = tresor.rows({"utilization", "--by", by, "--tres", "cpu", "--period", "2025-03"});
    // The cluster had 624 CPUs until 2025-03-15T04:45 and then 784, and the month lost an hour.
    EXPECT_EQ(sum(rows, "capacity_seconds"), (624 * 1'226'700LL) + (784 * 1'448'100LL)) << by;
    EXPECT_EQ(sum(rows, "allocated_seconds"), sum(usage, "cpu_seconds")) << by;
    EXPECT_EQ(sum(rows, "capacity_seconds"), sum(rows, "allocated_seconds") + sum(rows, "down_seconds") +
                                                 sum(rows, "planned_down_seconds") + sum(rows, "idle_seconds"))
        << by;
  }
  for (const std::string by : {"class", "feature", "has-gpu,class"}) {
    EXPECT_EQ(sum(tresor.rows({"usage", "--by", by, "--period", "2025-03"}), "billing_seconds"),
              sum(usage, "billing_seconds"))
        << by;
  }
  EXPECT_EQ(tresor.rows({"nodes", "--by", "class"}).size(), 6U);
  EXPECT_EQ(tresor.rows({"nodes", "--to", "2025-03-01"}).size(), 13U);
}

constexpr auto k_jobs =
    "JobID|Submit|Start|End|NodeList|AllocTRES|AdminComment\n"
    "1|2025-03-01T00:00:00|2025-03-01T00:00:00|2025-03-01T01:00:00|g1|cpu=4,node=1|mode=flat boot=3\n"
    "2|2025-03-01T00:00:00|2025-03-01T00:00:00|2025-03-01T01:00:00|n1|cpu=1,node=1|{\"mode\":\"cache\"}\n";

TEST(Hardware, AReportWithoutItsInputSaysWhatToImport) {
  const Program tresor;
  tresor.import(k_jobs);
  for (const Program::Words& words :
       {Program::Words{"utilization"}, {"nodes"}, {"features"}, {"usage", "--by", "class"}}) {
    const ProcessResult result = tresor.run(words);
    EXPECT_EQ(std::pair(result.exit_code, result.output), std::pair(1, std::string()));
    EXPECT_THAT(result.errors, HasSubstr("import slurm.conf"));
  }
  EXPECT_THAT(tresor.run({"waits"}).errors, HasSubstr("import slurmctld.log"));
  EXPECT_THAT(column(tresor.rows({"waits"}), "configuring_median_seconds"), ElementsAre("null"));

  tresor.import("ClusterName=a\nNodeName=g1 CPUs=8 Gres=gpu:4\nNodeName=n1 CPUs=8\n");
  EXPECT_THAT(
      tresor.rows({"utilization", "--tres", "gres/gpu"}).at(0),
      IsSupersetOf({Pair("capacity_seconds", "14400"), Pair("allocated_seconds", "null"), Pair("unknown_jobs", "1")}));
}

TEST(Hardware, GpusStayStrandedOverYears) {
  const Program tresor;
  tresor.import("ClusterName=a\nAccountingStorageTRES=gres/gpu\nNodeName=g1 CPUs=8 Gres=gpu:4\n");
  tresor.import("JobID|State|Submit|Start|End|NodeList|AllocTRES\n"
                "1|COMPLETED|2022-01-01T00:00:00|2022-01-01T00:00:00|2024-01-01T00:00:00|g1|cpu=8,gres/gpu=1\n",
                {"--as-of", "2024-01-01"});
  EXPECT_THAT(tresor.rows({"utilization", "--tres", "gres/gpu"}).at(0),
              IsSupersetOf({Pair("capacity_seconds", "252288000"), Pair("stranded_seconds", "189216000")}));
}

TEST(Hardware, LiftedFieldsGroupFilterAndShow) {
  Program tresor;
  tresor.import(k_jobs);
  tresor.set("TRESOR_SETTINGS", tresor.scratch().write("site.toml", "[fields.mode]\nfrom = 'admin_comment'\n"));
  EXPECT_THAT(column(tresor.rows({"usage", "--by", "mode"}), "mode"), UnorderedElementsAre("cache", "flat"));
  EXPECT_THAT(tresor.rows({"jobs", "--where", "mode=cache", "--fields", "job_id,mode"}),
              ElementsAre(JsonRow{{"job_id", "2"}, {"mode", "cache"}}));
  EXPECT_EQ(tresor.run({"usage", "--where", "mode"}).exit_code, 2);
}

TEST(Hardware, IncludesAreFoundBesideACopiedFileAndAddNothingOnTheirOwn) {
  const Program tresor;
  const std::string part = tresor.scratch().write("etc/parts/a.conf", "NodeName=n[1-2]\n");
  const std::string conf = tresor.scratch().write(
      "etc/slurm.conf", "ClusterName=a\nNodeName=DEFAULT CPUs=8\nInclude /etc/slurm/parts/%c.conf\n");
  tresor.output({"import", conf, part});
  EXPECT_THAT(column(tresor.rows({"nodes"}), "cpus"), ElementsAre("8", "8"));
  const std::string loop = tresor.scratch().write("loop.conf", "ClusterName=a\ninclude loop.conf\n");
  EXPECT_THAT(tresor.run({"import", loop}).errors, HasSubstr("includes itself"));
}

TEST(Hardware, SyncFollowsALogAcrossRotationAndHalfWrittenLines) {
  const Program tresor;
  import_live(tresor, {"mysqldump.sql.gz"});
  const std::string text = read_file(project_file("examples/live/slurmctld.log"));
  const size_t middle_of_id = text.find("Started JobId=18") + 15;
  const size_t rotation = text.find("[2026-12-25T12:12:00");
  const std::string log = tresor.scratch().write("log/slurmctld.log", text.substr(0, middle_of_id));
  tresor.output({"sync", "--log", log});
  EXPECT_EQ(job(tresor, "18").at("configuring_seconds"), "null");

  run_process({{"gzip", tresor.scratch().write("log/slurmctld.log.1", text.substr(0, rotation))}});
  tresor.scratch().write("log/slurmctld.log", text.substr(rotation));
  tresor.output({"sync", "--log", log});
  EXPECT_EQ(job(tresor, "18").at("configuring_seconds"), "16");
  EXPECT_THAT(column(tresor.rows({"jobs", "--partition", "gpu"}), "configuring_seconds"), Each("0"));
}

TEST(StrictDoctor, FailsOnUntrackedGpusEvenIfNobodyReadsItsFindings) {
  const Program tresor;
  tresor.import("JobID|Start|End|State|NodeList|AllocTRES\n"
                "1|2025-03-01T10:00:00|2025-03-01T11:00:00|COMPLETED|g1|cpu=1,node=1\n");
  tresor.output({"import", tresor.scratch().write("slurm.conf", "GresTypes=gpu\nNodeName=g1 CPUs=4 Gres=gpu:2\n")});
  CommandLine line = tresor.command({"doctor", "--strict"});
  EXPECT_THAT(run_process(line).output, HasSubstr("gpu-not-tracked"));
  line.words.insert(line.words.begin(), {"bash", "-c", "exec > >(true); wait $!; exec \"$@\"", "-"});
  const ProcessResult result = run_process(line);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.errors, tresor.run({"doctor"}).errors) << "its notes, and nothing about the closed pipe";
}

} // namespace
} // namespace tresor::test
