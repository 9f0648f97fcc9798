#include "base/file.hpp"
#include "base/time.hpp"
#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view k_export_header = "JobID|Cluster|User|Account|State|Submit|Start|End|NodeList|AllocTRES\n";
constexpr std::string_view k_february_gap = "2025-02-01T00:00:00+00:00..2025-03-01T00:00:00+00:00";

// Job N of 2025 holds one CPU from 08:00 to 09:00 on day N. `step` leaves jobs out.
std::string daily_jobs(int first_day, int last_day, int step = 1) {
  const Zone& utc = Zone::named("UTC");
  std::string text;
  for (int day = first_day; day <= last_day; day += step) {
    const Instant start = utc.to_instant(CalendarTime{.year = 2025, .hour = 8}) + (day - 1) * k_day;
    text += fmt::format("{0}|alpha|user{1}|bio{1}|{2}|{3}|{3}|{4}|n1|cpu=1,mem=1G,node=1\n", day, day % 2,
                        day % 5 == 0 ? "FAILED" : "COMPLETED", utc.local_iso(start), utc.local_iso(start + k_hour));
  }
  return text;
}

std::string export_of(const std::string& rows) {
  return std::string(k_export_header) + rows;
}

class Coverage : public testing::Test {
protected:
  Coverage() { m_tresor.set("TRESOR_NOW", "2025-06-10T12:00:00"); }

  std::string status(const std::string& key) const { return m_tresor.rows({"status"}).at(0).at(key); }
  std::vector<std::string> covered_months() const {
    return column(m_tresor.rows({"usage", "--by", "month"}), "covered");
  }

  // Its last job ends at midnight, so the export reaches the end of the month.
  static std::string january() {
    return export_of(daily_jobs(1, 30) + "31|alpha|user1|bio1|COMPLETED|2025-01-31T23:00:00|2025-01-31T23:00:00|"
                                         "2025-02-01T00:00:00|n1|cpu=1,mem=1G,node=1\n");
  }
  static std::string march() { return export_of(daily_jobs(60, 90)); }

  Program m_tresor;
};

TEST_F(Coverage, AMissingMonthIsAGapInEitherOrder) {
  m_tresor.import(march());
  EXPECT_EQ(status("gaps"), "0");
  m_tresor.import(january());
  EXPECT_EQ(status("uncovered"), k_february_gap);

  Program other;
  other.import(january());
  other.import(march());
  EXPECT_EQ(other.rows({"status"}).at(0).at("uncovered"), k_february_gap);

  EXPECT_THAT(covered_months(), ElementsAre("true", "true"));
  EXPECT_THAT(column(m_tresor.rows({"usage", "--by", "quarter"}), "covered"), ElementsAre("false"));
  EXPECT_THAT(m_tresor.output({"usage"}), HasSubstr("≥62.00"));
  EXPECT_THAT(m_tresor.output({"usage", "--period", "2025-03"}), Not(HasSubstr("≥")));
  for (const char* report : {"usage", "jobs", "waits", "efficiency", "status"}) {
    EXPECT_THAT(m_tresor.run({report}).errors, HasSubstr("lacks jobs of alpha from 2025-02-01 to 2025-03-01"))
        << report;
  }
  const std::vector<JsonRow> findings = m_tresor.rows({"doctor"});
  ASSERT_THAT(column(findings, "check"), ElementsAre("data-gap"));
  EXPECT_THAT(findings[0].at("fix"), HasSubstr("tresor sync --sacct --since 2025-01-31"));

  m_tresor.import(export_of(daily_jobs(32, 59)));
  EXPECT_EQ(status("gaps"), "0");
  EXPECT_THAT(m_tresor.rows({"doctor"}), IsEmpty());
}

TEST_F(Coverage, JoinedExportsAndOneAsOfHideNoGap) {
  m_tresor.import(january() + daily_jobs(60, 90));
  EXPECT_EQ(status("uncovered"), k_february_gap);

  const Program other;
  other.output({"import", "--as-of", "2025-04-02", other.scratch().write("1.txt", january()),
                other.scratch().write("3.txt", march())});
  EXPECT_EQ(other.rows({"status"}).at(0).at("uncovered"), k_february_gap);
  EXPECT_EQ(other.rows({"status"}).at(0).at("covered_to"), "2025-04-02T00:00:00+00:00");
}

TEST_F(Coverage, UtilizationLeavesAGapOut) {
  m_tresor.import(january());
  m_tresor.import(march(), {"--as-of", "2025-04-01"});
  m_tresor.import("ClusterName=alpha\nNodeName=n1 CPUs=2 RealMemory=2000\nPartitionName=main Nodes=ALL\n");
  const std::vector<JsonRow> year = m_tresor.rows({"utilization", "--tres", "cpu", "--period", "2025"});
  EXPECT_THAT(column(year, "capacity_seconds"), ElementsAre(std::to_string(62 * k_day * 2)));
  EXPECT_THAT(column(year, "allocated_seconds"), ElementsAre(std::to_string(62 * k_hour)));
  EXPECT_THAT(column(year, "covered"), ElementsAre("false"));
  EXPECT_THAT(column(m_tresor.rows({"utilization", "--tres", "cpu", "--by", "month"}), "month"),
              ElementsAre("2025-01", "2025-03"));
  EXPECT_THAT(m_tresor.rows({"utilization", "--period", "2025-02"}), IsEmpty());
}

TEST_F(Coverage, IdsThatRunOnShowAnIdleCluster) {
  m_tresor.import(january());
  m_tresor.import(
      export_of("32|alpha|a|b|COMPLETED|2025-03-05T08:00:00|2025-03-05T08:00:00|2025-03-05T09:00:00|n1|cpu=1\n"));
  EXPECT_EQ(status("gaps"), "0");
}

TEST_F(Coverage, AJobThatOutlastsItsExportIsALowerBound) {
  m_tresor.import(
      export_of("1|alpha|a|b|COMPLETED|2025-01-31T08:00:00|2025-01-31T08:00:00|2025-02-03T09:00:00|n1|cpu=1\n"));
  EXPECT_THAT(covered_months(), ElementsAre("true", "false"));
  EXPECT_THAT(m_tresor.run({"usage", "--by", "month"}).errors, HasSubstr("lacks jobs of alpha from 2025-02-01"));
  EXPECT_THAT(column(m_tresor.rows({"usage"}), "covered"), ElementsAre("true"));
}

TEST_F(Coverage, AFilteredExportCoversNothing) {
  const std::string one_user = export_of(daily_jobs(1, 150, 4));
  EXPECT_THAT(m_tresor.run({"import", "-"}, one_user).errors, HasSubstr("all belong to one user"));
  EXPECT_EQ(status("covered_to"), "null");
  EXPECT_THAT(column(m_tresor.rows({"usage"}), "covered"), ElementsAre("false"));

  std::string completed;
  for (int day = 1; day <= 100; ++day) {
    completed += day % 5 != 0 ? daily_jobs(day, day) : "";
  }
  EXPECT_THAT(m_tresor.run({"import", "-"}, export_of(completed)).errors, HasSubstr("all have one state"));
  EXPECT_EQ(status("covered_to"), "null");

  m_tresor.import(one_user, {"--covers", "..2025-06-01"});
  EXPECT_THAT(column(m_tresor.rows({"usage"}), "covered"), ElementsAre("true"));
}

TEST_F(Coverage, CoversStatesItExactly) {
  m_tresor.import(export_of(daily_jobs(65, 70)), {"--covers", "2025-03"});
  EXPECT_EQ(status("covered_from"), "2025-03-01T00:00:00+00:00");
  EXPECT_EQ(status("covered_to"), "2025-04-01T00:00:00+00:00");
  EXPECT_EQ(status("as_of"), "2025-04-01T00:00:00+00:00");
  m_tresor.import("JobID|State\n", {"--covers", "2025-04-01..2025-04-15"});
  EXPECT_EQ(status("covered_to"), "2025-04-15T00:00:00+00:00");
  for (const char* wrong : {"2025-03-01..", "2025-03-02..2025-03-01", "2025-01-01..2026-01-01", "soon"}) {
    EXPECT_EQ(m_tresor.run({"import", "--covers", wrong, "-"}, march()).exit_code, 2) << wrong;
  }
}

TEST_F(Coverage, LogsAndScontrolCoverNothing) {
  m_tresor.set("TRESOR_NOW", "2027-01-01T00:00:00");
  m_tresor.output({"import", project_file("examples/live/jobcomp.txt"), project_file("examples/live/slurmctld.log"),
                   project_file("examples/live/scontrol-show-job.txt")});
  EXPECT_EQ(status("covered_to"), "null");
}

TEST_F(Coverage, SlurmsTotalsShowThatADumpWasPurged) {
  const std::string jobs =
      "CREATE TABLE `alpha_job_table` (`job_db_inx` int, `id_job` int, `state` int, `time_submit` int, `time_start` "
      "int, `time_end` int);\nINSERT INTO `alpha_job_table` VALUES (1,1,3,1741000000,1741000000,1741003600);\n"
      "CREATE TABLE `tres_table` (`id` int, `type` text, `name` text);\nINSERT INTO `tres_table` VALUES "
      "(1,'cpu','');\n";
  m_tresor.import(jobs);
  EXPECT_EQ(status("covered_from"), "null");
  m_tresor.import(jobs + "CREATE TABLE `alpha_assoc_usage_day_table` (`id` int, `id_tres` int, `time_start` int, "
                         "`alloc_secs` int);\nINSERT INTO `alpha_assoc_usage_day_table` VALUES (1,1,1735689600,60);\n");
  EXPECT_EQ(status("covered_from"), "2025-03-03T00:00:00+00:00");
  EXPECT_THAT(column(m_tresor.rows({"doctor"}), "check"), testing::Contains("history-cut"));
}

// Fifty tasks of an array, in an export without JobIDRaw.
std::string array_tasks(int id, std::string_view day) {
  std::string rows;
  for (int task = 0; task < 50; ++task) {
    rows += fmt::format("{0}_{1}|alpha|user1|bio1|COMPLETED|{2}T08:00:00|{2}T08:00:00|{2}T09:00:00|n1|cpu=1\n", id,
                        task, day);
  }
  return rows;
}

TEST_F(Coverage, LaterArrayTasksDoNotHideACut) {
  m_tresor.import(export_of("10|alpha|user1|bio1|COMPLETED|2025-02-26T00:00:00|2025-02-26T00:00:00|"
                            "2025-03-01T02:00:00|n1|cpu=1\n" +
                            daily_jobs(60, 70) + array_tasks(71, "2025-03-12")));
  EXPECT_THAT(covered_months(), ElementsAre("false", "true"));
}

TEST_F(Coverage, LaterArrayTasksDoNotHideAMissingMonth) {
  m_tresor.import(export_of(daily_jobs(1, 31) + daily_jobs(60, 90) + array_tasks(91, "2025-04-01")));
  EXPECT_EQ(status("uncovered"), k_february_gap);
}

TEST_F(Coverage, AGapInOneFileLastsUntilTheLaterPartsEarliestEnd) {
  m_tresor.import(export_of(daily_jobs(1, 31) +
                            "59|alpha|user1|bio1|COMPLETED|2025-02-28T08:00:00|2025-02-28T08:00:00|"
                            "2025-03-01T02:00:00|n1|cpu=1\n" +
                            daily_jobs(60, 90)));
  EXPECT_EQ(status("uncovered"), k_february_gap);
}

TEST_F(Coverage, ASkippedRowLeavesItsDaysUncovered) {
  const std::string bad = "11|alpha|user1|bio1|COMPLETED|2025-01-11T08:00:00|2025-01-11T08:00:00|soon|n1|cpu=1\n";
  m_tresor.import(export_of(daily_jobs(1, 10) + bad + daily_jobs(12, 31)), {"--skip-bad-rows"});
  EXPECT_EQ(status("uncovered"), "2025-01-11T00:00:00+00:00..2025-01-12T00:00:00+00:00");
  m_tresor.import(export_of(daily_jobs(11, 11)), {"--covers", "2025-01-11"});
  EXPECT_EQ(status("gaps"), "0");
}

TEST_F(Coverage, AFewScatteredJobsOfOneUserCoverNothing) {
  std::string rows;
  for (int day = 1; day <= 9; ++day) {
    rows += fmt::format("{0}|alpha|ada|bio1|COMPLETED|2025-03-0{1}T08:00:00|2025-03-0{1}T08:00:00|"
                        "2025-03-0{1}T09:00:00|n1|cpu=1\n",
                        5000 + 150 * day, day);
  }
  m_tresor.import(export_of(rows));
  EXPECT_THAT(covered_months(), ElementsAre("false"));
}

TEST_F(Coverage, AWindowAfterAllDataIsNotCovered) {
  m_tresor.import(january());
  EXPECT_THAT(column(m_tresor.rows({"usage", "--period", "2025-04"}), "covered"), ElementsAre("false"));
}

// The store holds january() and march(), imported by tresor 0.1.0.
TEST_F(Coverage, IsInferredForFormat1AndThenKept) {
  std::filesystem::copy(project_file("tests/data/store-format-1-gap"), m_tresor.store(),
                        std::filesystem::copy_options::recursive);
  const std::string catalogue = read_file(m_tresor.store() / "catalogue.sqlite");
  EXPECT_EQ(status("uncovered"), k_february_gap);
  EXPECT_EQ(status("covered_from"), "null");
  EXPECT_EQ(read_file(m_tresor.store() / "catalogue.sqlite"), catalogue);

  m_tresor.import(export_of(daily_jobs(91, 95)));
  EXPECT_EQ(status("uncovered"), k_february_gap);
  EXPECT_EQ(status("covered_to"), "2025-04-05T09:00:00+00:00");
}

TEST(ForgedRow, IsRefusedWhereItDisagreesWithItselfOrItsSteps) {
  const Program tresor;
  const std::string header = "Account|AllocCPUS|Comment|JobID|NCPUS|State\n";
  const std::string ended_early = "physics|8||1|8|COMPLETED\n";
  const ProcessResult cpus = tresor.run({"import", "-"}, header + ended_early + "physics|1||2|8|COMPLETED\n");
  EXPECT_EQ(cpus.exit_code, 1);
  EXPECT_THAT(cpus.errors, HasSubstr(":3: AllocCPUS gives 1 CPU where NCPUS gives 8"));
  const ProcessResult account = tresor.run(
      {"import", "-"}, header + ended_early + "chemistry|8||2|8|COMPLETED\nphysics|8||2.batch|8|COMPLETED\n");
  EXPECT_EQ(account.exit_code, 1);
  EXPECT_THAT(account.errors, HasSubstr("the step has the account 'physics' and its job 'chemistry'"));
}

} // namespace
} // namespace tresor::test
