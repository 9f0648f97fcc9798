// Suspect records in a store of format 1, in SQL and exports, and in the drop-ins.

#include "store/export/open_schema.hpp"
#include "support/store_fixtures.hpp"

#include <gmock/gmock.h>

namespace tresor::suspect_cli_test {

using test::column;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;

// Jobs 3 to 7 are suspect. Job 3 made the first release date this export 2052, so that 8 and 9 ran for 27 years.
constexpr const char* k_export = R"(JobID|State|Submit|Start|End|Elapsed|Timelimit|AllocTRES
1|COMPLETED|2025-06-02T08:00:00|2025-06-02T08:00:00|2025-06-02T18:00:00|10:00:00|7-00:00:00|cpu=8,mem=1G,node=1
2|RUNNING|2025-06-10T06:00:00|2025-06-10T06:00:00|Unknown|06:00:00|UNLIMITED|cpu=4,mem=1G,node=1
3|COMPLETED|2052-06-02T08:00:00|2052-06-02T08:00:00|2052-06-02T09:00:00|01:00:00|7-00:00:00|cpu=2,mem=1G,node=1
4|RUNNING|2023-04-02T12:00:00|2023-04-02T12:00:00|Unknown|800-00:00:00|1-00:00:00|cpu=16,mem=1G,node=1
5|COMPLETED|2025-06-02T08:00:00|2025-06-02T08:00:00|2025-06-02T10:00:00|400-00:00:00|7-00:00:00|cpu=4,mem=1G,node=1
6|COMPLETED|2025-06-02T08:00:00|1970-01-01T01:00:00|2025-06-02T09:00:00||7-00:00:00|cpu=4,gres/gpu=1,mem=1G,node=1
7|COMPLETED|2025-06-02T08:00:00|2025-06-02T08:00:00|2025-06-02T09:00:00|01:00:00|7-00:00:00|cpu=0,node=1
8|RUNNING|2025-06-10T08:00:00|2025-06-10T08:00:00|Unknown||UNLIMITED|cpu=1,mem=1G,node=1
9|RUNNING|2025-06-10T08:00:00|2025-06-10T08:00:00|Unknown||12:00:00|cpu=1,mem=1G,node=1
)";

// 80 + 24 + 384 + 8 + 4 + 4 CPU hours.
constexpr const char* k_plausible_cpu_seconds = "1814400";

class SuspectRecords : public testing::Test {
protected:
  SuspectRecords() { m_tresor.set("TRESOR_NOW", "2025-06-10T12:00:00"); }

  void expect_only_plausible_usage() const {
    const test::JsonRow usage = m_tresor.rows({"usage"}).at(0);
    EXPECT_EQ(usage.at("cpu_seconds"), k_plausible_cpu_seconds);
    EXPECT_EQ(usage.at("suspect_jobs"), "4");
    EXPECT_THAT(column(m_tresor.rows({"jobs", "--suspect", "--fields", "suspect", "--sort", "job_id"}), "suspect"),
                ElementsAre("future", "runaway", "elapsed-too-long", "start-before-submit", "zero-cpus"));
    const test::JsonRow status = m_tresor.rows({"status"}).at(0);
    EXPECT_EQ(status.at("from"), "2023-04-02T12:00:00+00:00");
    EXPECT_EQ(status.at("as_of"), "2025-06-10T12:00:00+00:00");
    m_tresor.output({"verify"});
  }

  Program m_tresor;
};

// The first release wrote the fixture from the same jobs. It must never be made again.
TEST_F(SuspectRecords, AnyImportRepairsAStoreOfFormatOne) {
  test::replace_folder(test::project_file("tests/data/store-format-1-suspect"), m_tresor.store());
  ASSERT_THAT(m_tresor.rows({"status"}).at(0).at("as_of"), HasSubstr("2052"));
  m_tresor.import("ClusterName=alpha\nSlurmctldHost=head\nNodeName=n2 CPUs=8\nPartitionName=other Nodes=n2\n");
  expect_only_plausible_usage();
}

TEST_F(SuspectRecords, SqlAndExportsHoldThePlausiblePart) {
  m_tresor.import(k_export);
  expect_only_plausible_usage();
  const std::string sums = "SELECT concat_ws(' ', sum(cpus * run_seconds), count(suspect)) AS sums FROM ";
  const std::string expected = std::string(k_plausible_cpu_seconds) + " 5";
  EXPECT_EQ(m_tresor.rows({"sql", sums + "jobs"}).at(0).at("sums"), expected);
  EXPECT_EQ(m_tresor.rows({"sql", "SELECT sum(cpus * (span_end - span_start)) AS used FROM runs"}).at(0).at("used"),
            k_plausible_cpu_seconds);

  const std::string folder = m_tresor.scratch().path() / "export";
  m_tresor.output({"export", folder});
  store::Query exported({sums + store::sql_literal(folder + "/jobs/*/*/*.parquet")});
  ASSERT_TRUE(exported.next());
  EXPECT_EQ(exported.text(0), expected);
}

TEST_F(SuspectRecords, SacctPrintsWhatWasRecorded) {
  m_tresor.import(k_export);
  const ProcessResult listing = m_tresor.run({"sacct", "-anPX", "-S", "2025-06-02", "-o", "jobid,start,elapsed"});
  EXPECT_THAT(listing.output, HasSubstr("4|2023-04-02T12:00:00|800-00:00:00\n"));
  EXPECT_THAT(listing.output, HasSubstr("5|2025-06-02T08:00:00|400-00:00:00\n"));
  EXPECT_THAT(listing.errors, testing::Not(HasSubstr("without dates")));
}

TEST_F(SuspectRecords, SreportChargesARunawayPastItsLimit) {
  m_tresor.import("JobID|User|Account|State|Submit|Start|End|Elapsed|Timelimit|AllocTRES\n"
                  "4|ada|bio|RUNNING|2025-06-01T00:00:00|2025-06-01T00:00:00|Unknown|9-12:00:00|01:00:00|cpu=16\n",
                  {"--as-of", "now"});
  EXPECT_THAT(m_tresor.output({"sreport", "-nP", "-t", "hours", "cluster", "UserUtilizationByAccount",
                               "start=2025-06-05", "end=2025-06-06", "format=login,used"}),
              HasSubstr("ada|384"));
  EXPECT_EQ(m_tresor.rows({"usage"}).at(0).at("cpu_seconds"), "57600");
}

} // namespace tresor::suspect_cli_test
