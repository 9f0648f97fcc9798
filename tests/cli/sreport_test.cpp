// sreport and reconcile on a cluster that is small enough to count by hand.
#include "base/file.hpp"
#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Ten CPUs and two GPUs, registered at 2025-03-01T00:00:00Z, which is 1740787200.
//   Job 1, ada:  2 CPUs, 00:00 to 01:00.
//   Job 2, ada:  4 CPUs and a GPU, eligible at 00:10, 00:30 to 02:00, suspended for ten minutes from 01:10.
//   Job 3, ben:  1 CPU, 02:00 to 02:30, in a reservation of 4 CPUs from 02:00 to 03:00.
// A node with 2 CPUs is down from 03:00 to 03:30.
constexpr std::string_view k_cluster = R"sql(
INSERT INTO tres_table (id, type, name, creation_time) VALUES (1, 'cpu', '', 1), (4, 'node', '', 1),
  (1001, 'gres', 'gpu', 1);
INSERT INTO qos_table (id, name, flags, usage_factor) VALUES (1, 'normal', 0, 1), (2, 'half', 256, 0.5);
INSERT INTO c_assoc_table (id_assoc, acct, user, `partition`, parent_acct, lft) VALUES (1, 'root', '', '', '', 1),
  (2, 'science', '', '', 'root', 2), (3, 'physics', '', '', 'science', 3), (4, 'physics', 'ada', '', '', 4),
  (5, 'science', 'ben', '', '', 7);
INSERT INTO c_event_table (node_name, time_start, time_end, state, tres, cluster_nodes) VALUES
  ('', 1740787200, 0, 0, '1=10,1001=2', 'n[1-3]'), ('n3', 1740798000, 1740799800, 1, '1=2', '');
INSERT INTO c_resv_table (id_resv, resv_name, time_start, time_end, flags, assoclist, nodelist, tres) VALUES
  (1, 'course', 1740794400, 1740798000, 0, '5', 'n2', '1=4');
INSERT INTO c_job_table (job_db_inx, id_job, id_assoc, account, id_qos, id_resv, state, cpus_req, nodelist,
  time_submit, time_eligible, time_start, time_end, time_suspended, tres_alloc) VALUES
  (1, 1, 4, 'physics', 1, 0, 3, 2, 'n3', 1740787200, 1740787200, 1740787200, 1740790800, 0, '1=2,4=1'),
  (2, 2, 4, 'physics', 2, 0, 3, 4, 'n1', 1740787800, 1740787800, 1740789000, 1740794400, 600, '1=4,4=1,1001=1'),
  (3, 3, 5, 'science', 1, 1, 3, 1, 'n2', 1740790800, 1740790800, 1740794400, 1740796200, 0, '1=1,4=1');
INSERT INTO c_suspend_table (job_db_inx, id_assoc, time_start, time_end) VALUES (2, 4, 1740791400, 1740792000);
INSERT INTO c_last_ran_table (hourly_rollup, daily_rollup, monthly_rollup) VALUES (1740873600, 1740873600, 1740787200);
)sql";

class SmallCluster : public testing::Test {
protected:
  void load(std::string_view more = "", std::string_view release = "22.05.8") {
    m_program.set("TRESOR_NOW", "2025-03-02T00:10:00");
    m_program.set("TRESOR_SETTINGS",
                  m_program.scratch().write("site.toml", fmt::format("[compat]\nrelease = \"{}\"\n", release)));
    m_program.import(fmt::format("{}{}", k_cluster, more), {"--as-of", "2025-03-02T00:10:00"});
  }

  // Slurm's hourly totals for the three jobs, with the figures that tests alter.
  static std::string rollups(int first_hour_gpu = 1800, int reservation_cpu = 9000) {
    return fmt::format("INSERT INTO c_assoc_usage_hour_table (id, id_tres, time_start, alloc_secs) VALUES"
                       "(4, 1, 1740787200, 14400), (4, 1001, 1740787200, {}), (4, 1, 1740790800, 12000),"
                       "(4, 1001, 1740790800, 3600), (5, 1, 1740794400, {});\n",
                       first_hour_gpu, reservation_cpu);
  }

  std::string sreport(Program::Words words) const {
    words.insert(words.begin(), "sreport");
    return m_program.output(words);
  }

  // Each row's values for the keys, joined by spaces.
  std::vector<std::string> reconcile(Program::Words words, const Program::Words& keys) const {
    words.insert(words.begin(), {"reconcile", "--tres", "cpu,gres/gpu"});
    std::vector<std::string> lines;
    for (const JsonRow& row : m_program.rows(words)) {
      std::string& line = lines.emplace_back();
      for (const std::string& key : keys) {
        line += (line.empty() ? "" : " ") + row.at(key);
      }
    }
    return lines;
  }

  Program m_program;
};

TEST_F(SmallCluster, SreportDividesTheCapacity) {
  load();
  EXPECT_EQ(sreport({"cluster", "utilization"}),
            "--------------------------------------------------------------------------------\n"
            "Cluster Utilization 2025-03-01T00:00:00 - 2025-03-01T23:59:59\n"
            "Usage reported in CPU Minutes\n"
            "--------------------------------------------------------------------------------\n"
            "  Cluster Allocate     Down PLND Dow     Idle  Planned Reported \n"
            "--------- -------- -------- -------- -------- -------- -------- \n"
            "        c      680       60        0    13580       80    14400 \n");
  EXPECT_EQ(
      sreport({"-nP", "-t", "secper", "-T", "gres/gpu", "cluster", "util", "end=2025-03-01T01:29:30", "format=al"}),
      "5400(37.50%)\n");
}

TEST_F(SmallCluster, SummariesFollowTheFactsAndAreMadeAgainWhenSpoilt) {
  const auto summaries = [&] {
    std::vector<Path> found(std::filesystem::directory_iterator(m_program.store() / "data"), {});
    std::erase_if(found, [](const Path& path) { return !path.filename().string().contains("summary"); });
    return found;
  };
  const auto seconds = [&] { return sreport({"-nP", "-t", "seconds", "cluster", "util", "format=alloc,down"}); };
  load();
  EXPECT_EQ(seconds(), "40800|3600\n");

  // The controller is away from 00:15 to 00:45, in which the jobs use 7200 of 18000 CPU seconds.
  const std::string_view outage = "INSERT INTO c_event_table (node_name, time_start, time_end, state, tres) VALUES "
                                  "('', 1740788100, 1740789900, 1, '1=10,1001=2');\n";
  load(outage);
  EXPECT_EQ(seconds(), "40800|14400\n");
  for (const bool is_lost : {false, true}) {
    ASSERT_EQ(summaries().size(), 1U);
    const Path summary = summaries()[0];
    write_file(summary, "allocated cpu\n483552 1 0\n");
    if (is_lost) {
      std::filesystem::remove(summary);
    }
    EXPECT_EQ(seconds(), "40800|14400\n");
    EXPECT_THAT(m_program.run({"verify"}).errors, HasSubstr(summary.filename().string()));
    load(outage);
    m_program.output({"verify"});
  }
}

// As seen on Slurm 24.11.5.
TEST_F(SmallCluster, WaitsCountOnlyDuringAReservationThatIgnoresJobs) {
  load("INSERT INTO c_resv_table (id_resv, resv_name, time_start, time_end, flags, assoclist, nodelist, tres) VALUES "
       "(2, 'open', 1740807000, 1740812400, 64, '5', 'n2', '1=4');\n" // 05:30 to 07:00.
       "INSERT INTO c_job_table (job_db_inx, id_job, id_assoc, id_resv, state, cpus_req, nodelist, time_submit, "
       "time_eligible, time_start, time_end, tres_alloc) VALUES " // Waits from 04:00 to 06:00.
       "(4, 4, 5, 2, 3, 1, 'n2', 1740801600, 1740801600, 1740808800, 1740809400, '1=1,4=1');\n",
       "24.11.5");
  EXPECT_EQ(sreport({"-nP", "cluster", "util", "start=2025-03-01T04:00", "format=alloc,planned"}), "10|30\n");
}

TEST_F(SmallCluster, SreportChargesSuspendedGpusAndUnusedReservationsAndIgnoresRollups) {
  load(rollups(1, 1));
  EXPECT_EQ(sreport({"-nP", "-t", "seconds", "-T", "cpu,gres/gpu", "cluster", "AccountUtilizationByUser", "Tree",
                     "Accounts=science", "Format=Account,Login,Used"}),
            "science||35400\nscience||5400\n science|ben|9000\n science|ben|0\n"
            " physics||26400\n physics||5400\n  physics|ada|26400\n  physics|ada|5400\n");
  EXPECT_EQ(sreport({"-nP", "user", "top", "topcount=1", "format=login,used"}), "ada|440\n");
  EXPECT_EQ(sreport({"-nP", "reservation", "utilization", "format=name,allocated,idle"}), "course|30|210\n");
  EXPECT_EQ(sreport({"-nP", "job", "sizesbyaccount", "flatview", "grouping=3"}),
            "c|physics|120|320|93.62%\nc|science|30|0|6.38%\n");
}

TEST_F(SmallCluster, SreportSpeaksTheReleaseAndOwnsUpToItsFaults) {
  load("", "24.11.5");
  const ProcessResult result = m_program.run({"sreport", "-P", "cluster", "utilization"});
  EXPECT_THAT(result.output, HasSubstr("Cluster|Allocated|Down|Planned|Idle|Planned|Reported\nc|680|60|80|"));
  EXPECT_THAT(result.errors, HasSubstr("Planned is shown twice"));
  EXPECT_EQ(sreport({"-nP", "cluster", "AccountUtilizationByQOS", "account=physics", "format=qos,used"}),
            "normal|120\nhalf|320\n");
}

TEST_F(SmallCluster, SreportTakesTheShortAndBritishNamesThatSlurmTakes) {
  load("", "24.11.5");
  for (const auto& [type, name, title] : {std::tuple("user", "topuser", "Top 10 Users"),
                                          {"cluster", "utilisation", "Cluster Utilization"},
                                          {"cluster", "aq", "Account/QOS"},
                                          {"reservation", "utilisation", "Reservation Utilization"}}) {
    EXPECT_THAT(sreport({type, name}), HasSubstr(title));
  }
  EXPECT_EQ(m_program.run({"sreport", "job", "sizesbyaccounts"}).exit_code, 1);
}

// ada gets an hour of two CPUs in each of three more associations. The tree has arts after science.
constexpr std::string_view k_more_associations = R"sql(
INSERT INTO c_assoc_table (id_assoc, acct, user, `partition`, parent_acct, lft) VALUES (6, 'arts', '', '', 'root', 20),
  (7, 'arts', 'ada', '', '', 21), (8, 'science', 'ada', '', '', 9), (9, 'physics', 'ada', 'gpu', '', 5);
INSERT INTO c_job_table (job_db_inx, id_job, id_assoc, account, id_qos, id_resv, state, cpus_req, nodelist,
  time_submit, time_eligible, time_start, time_end, time_suspended, tres_alloc) VALUES
  (7, 7, 7, 'arts', 1, 0, 3, 2, 'n1', 1740805200, 1740805200, 1740805200, 1740808800, 0, '1=2,4=1'),
  (8, 8, 8, 'science', 1, 0, 3, 2, 'n1', 1740805200, 1740805200, 1740805200, 1740808800, 0, '1=2,4=1'),
  (9, 9, 9, 'physics', 1, 0, 3, 2, 'n1', 1740805200, 1740805200, 1740805200, 1740808800, 0, '1=2,4=1');
)sql";

TEST_F(SmallCluster, SreportOrdersEqualRowsOfAUserByTheTree) {
  load(k_more_associations);
  EXPECT_EQ(sreport({"-nP", "cluster", "UserUtilizationByAccount", "Users=ada", "Format=Account,Used"}),
            "physics|560\narts|120\nscience|120\n");
}

TEST_F(SmallCluster, SreportListsPartitionAssociationsAsEachReleaseDoes) {
  load(k_more_associations);
  const auto physics = [&](std::string_view release, const char* type, const char* report, const char* format) {
    m_program.scratch().write("site.toml", fmt::format("[compat]\nrelease = \"{}\"\n", release));
    return sreport({"-nP", type, report, "Users=ada", "Accounts=physics", format});
  };
  EXPECT_EQ(physics("23.02", "cluster", "AccountUtilizationByUser", "Format=Used"), "440\n120\n");
  EXPECT_EQ(physics("23.11", "cluster", "AccountUtilizationByUser", "Format=Used"), "560\n120\n");
  EXPECT_EQ(physics("25.05", "cluster", "AccountUtilizationByUser", "Format=Used"), "560\n");
  EXPECT_EQ(physics("25.05", "user", "TopUsage", "Format=Partition,Used"), "|440\ngpu|120\n");
}

TEST_F(SmallCluster, SreportFailsOnMistakes) {
  load();
  for (const auto& [words, message] : std::vector<std::pair<Program::Words, std::string>>{
           {{"sreport", "cluster", "nothing"}, "Not valid report nothing"},
           {{"sreport", "-T", "node", "cluster", "utilization"}, "TRES node usage is no longer reported"},
           {{"sreport", "-T", "disks", "user", "top"}, "No valid TRES given"},
           {{"sreport", "user", "top", "format=login,colour"}, "Unknown field 'colour'"},
           {{"sreport", "--federation", "user", "top"}, "--federation is not supported"}}) {
    const ProcessResult result = m_program.run(words);
    EXPECT_EQ(result.exit_code, 1) << message;
    EXPECT_THAT(result.errors, HasSubstr(message));
  }
}

TEST_F(SmallCluster, ReconcileNamesEachCauseAndWhatIsBehindIt) {
  load(rollups());
  EXPECT_THAT(reconcile({}, {"account", "tres", "jobs_seconds", "sreport_seconds", "unexplained_seconds"}),
              ElementsAre("physics cpu 26400 26400 0", "physics gres/gpu 4800 5400 0", "science cpu 1800 9000 0"));
  EXPECT_THAT(reconcile({"--causes"}, {"cause", "seconds", "behind"}),
              ElementsAre("suspension 600 2", "unused_reservation 7200 course for ben"));
  EXPECT_THAT(
      reconcile({"--tree", "--account", "science", "--to", "2025-03-01T01:20"},
                {"account", "jobs_seconds", "not_rolled_up_seconds", "unexplained_seconds"}),
      ElementsAre("physics 16800 -2400 0", "physics 2400 -600 0", "science 16800 -2400 0", "science 2400 -600 0"));
}

TEST_F(SmallCluster, ReconcileSplitsTheRollupsByUser) {
  load(rollups());
  EXPECT_THAT(reconcile({"--by", "user"}, {"user", "tres", "jobs_seconds", "sreport_seconds", "unexplained_seconds"}),
              ElementsAre("ada cpu 26400 26400 0", "ada gres/gpu 4800 5400 0", "ben cpu 1800 9000 0"));
  EXPECT_THAT(reconcile({"--user", "ben"}, {"account", "jobs_seconds", "sreport_seconds", "causes"}),
              ElementsAre("science 1800 9000 unused_reservation"));
  EXPECT_THAT(reconcile({"--by", "account,user", "--tree", "--user", "ada", "--account", "science"},
                        {"account", "user", "sreport_seconds"}),
              ElementsAre("physics ada 26400", "physics ada 5400", "science ada 26400", "science ada 5400"));
  EXPECT_EQ(m_program.run({"reconcile", "--by", "qos,user"}).exit_code, 2);
}

TEST_F(SmallCluster, ReconcileSumsTheRowsOfAUserInAReport) {
  load();
  const auto causes_with = [&](std::string_view rows_of_ada) {
    m_program.import(fmt::format("Cluster/Account/User Utilization 2025-03-01T00:00:00 - 2025-03-01T23:59:59\n"
                                 "Usage reported in CPU Seconds\nCluster|Account|Login|Used\nc|physics||26400\n{}",
                                 rows_of_ada));
    return reconcile({"--by", "user"}, {"user", "sreport_seconds", "listed_twice_seconds", "unexplained_seconds"});
  };
  EXPECT_THAT(causes_with("c|physics|ada|26000\nc|physics|ada|400\n"), ElementsAre("ada 26400 0 0"));
  EXPECT_THAT(causes_with("c|physics|ada|26400\nc|physics|ada|400\n"), ElementsAre("ada 26800 400 0"));
  EXPECT_THAT(causes_with("c|physics|ada|26500\nc|physics|ada|400\n"), ElementsAre("ada 26900 0 500"));
}

TEST_F(SmallCluster, ReconcileFindsDamageInAnyOfSlurmsTables) {
  load(rollups(1700) + "INSERT INTO c_assoc_usage_day_table (id, id_tres, time_start, alloc_secs) VALUES"
                       "(4, 1, 1740787200, 26400), (4, 1001, 1740787200, 5400), (5, 1, 1740787200, 9050);\n");
  EXPECT_THAT(reconcile({"--causes"}, {"cause", "seconds", "behind"}),
              testing::IsSupersetOf({"unexplained -100 2025-03 (hours)", "unexplained 50 2025-03 (days)"}));
}

TEST_F(SmallCluster, ReconcileRecognisesTheUndercountOfGpus) {
  load(rollups(0));
  EXPECT_THAT(reconcile({"--causes", "--account", "physics"}, {"cause", "seconds", "behind"}),
              ElementsAre("suspension 600 2", "first_job_bug -1800 2"));
  EXPECT_THAT(m_program.run({"reconcile"}).errors, HasSubstr("bug 8958"));
}

TEST_F(SmallCluster, ReconcileReadsPastedReports) {
  load();
  EXPECT_THAT(m_program.run({"reconcile"}).errors, HasSubstr("Import slurmdbd's database with its usage tables"));
  const std::string banner = "$ sreport -t hours -T cpu,gres/gpu cluster AccountUtilizationByUser\n-----\n"
                             "Cluster/Account/User Utilization 2025-03-01T00:00:00 - 2025-03-01T23:59:59 (86400 secs)\n"
                             "Usage reported in TRES Hours\n-----\n"
                             "  Cluster   Account     Login TRES Name     Used \n"
                             "--------- --------- --------- --------- -------- \n";
  m_program.import(banner + "        c   science                 cpu       10 \n"
                            "        c   science            gres/gpu        1 \n"
                            "        c   science       ben       cpu        2 \n"
                            "        c   physics                 cpu        9 \n");
  EXPECT_THAT(reconcile({}, {"account", "tres", "sreport_seconds", "rounding_seconds", "unexplained_seconds"}),
              ElementsAre("physics cpu 32400 0 6000", "science cpu 36000 600 0", "science gres/gpu 3600 -1800 0"));

  const ProcessResult cut =
      m_program.run({"import", "-"}, banner + "        c physical+                 cpu        9 \n");
  EXPECT_EQ(cut.exit_code, 1);
  EXPECT_THAT(cut.errors, HasSubstr("sreport cut a name short"));
}

TEST_F(SmallCluster, ReconcileReadsAReportThatASpreadsheetSaved) {
  load();
  const std::string banner =
      "-----,,,\r\n\"Cluster/Account/User Utilization 2025-03-01T00:00:00 - 2025-03-01T23:59:59 (86400 secs)\",,,\r\n"
      "Usage reported in CPU Hours,,,\r\n-----,,,\r\ncluster,account,login,used\r\n";
  m_program.import(banner + "c,\"science\",,10\r\n,,,\r\nc,physics,,9\r\n");
  EXPECT_THAT(reconcile({}, {"account", "sreport_seconds"}), ElementsAre("physics 32400", "science 36000"));
  EXPECT_THAT(m_program.run({"import", "-"}, banner + "c,physics,,1,009\r\n").errors, HasSubstr("no whole row"));
}

TEST(Sreport, GivesHelpWithoutAStore) {
  const Program tresor;
  for (const char* word : {"--help", "--usage", "help"}) {
    EXPECT_THAT(tresor.output({"sreport", word}), HasSubstr("cluster Utilization")) << word;
  }
  EXPECT_EQ(tresor.run({"sreport", "cluster", "Utilization"}).exit_code, 1);
}

TEST_F(SmallCluster, ReconcileReplaysTheControllersCounters) {
  load();
  // Job 2 holds its CPUs for 90 minutes at half price. Jobs 1 and 3 have decayed for nearly a day of a week's
  // half-life.
  m_program.import("Current Association Manager state\n\nQOS Records\n\n"
                   "QOS=normal(1)\n    UsageRaw=1\n    GrpTRESMins=cpu=N(136),gres/gpu=N(0)\n"
                   "    GrpTRESRunMins=cpu=N(0)\n"
                   "QOS=half(2)\n    UsageRaw=1\n    GrpTRESMins=cpu=N(180),gres/gpu=N(20)\n"
                   "    GrpTRESRunMins=cpu=N(0)\n",
                   {"--as-of", "2025-03-02T00:10:00"});
  EXPECT_THAT(reconcile({"--against", "counters", "--by", "qos"},
                        {"qos", "jobs_seconds", "counter_seconds", "unexplained_seconds", "causes"}),
              ElementsAre("half 19200 10800 0 suspension, usage_factor",
                          "half 4800 1200 -1291 suspension, usage_factor, job_tails, rounding",
                          "normal 9000 8160 0 decay, rounding"));
}

} // namespace
} // namespace tresor::test
