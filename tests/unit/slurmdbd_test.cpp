#include "sources/slurmdbd/codes.hpp"
#include "sources/slurmdbd/spool.hpp"
#include "support/collecting_sink.hpp"
#include "support/program.hpp"

#include <random>

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view k_names = R"sql(
INSERT INTO `c_assoc_table` (`id_assoc`, `user`, `acct`, `partition`) VALUES (5, 'ada', 'physics', '');
INSERT INTO `qos_table` (`id`, `name`) VALUES (2, 'long');
INSERT INTO `tres_table` (`id`, `type`, `name`) VALUES (1001, 'gres', 'gpu'), (1002, 'gres', 'gpu:a100');
)sql";

// A dump of jobs with the given columns beside their keys, then more statements, then the tables of names.
std::string dump(std::string_view columns, std::string_view rows, std::string_view more = "") {
  return fmt::format("INSERT INTO c_job_table (job_db_inx, id_job, {}) VALUES {};\n{}{}", columns, rows, more, k_names);
}

void expect_refusal(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { CollectingSink().read(text); }, ThrowsMessage<Error>(HasSubstr(message)));
}

TEST(Dump, ReadsTheSampleCluster) {
  CollectingSink sink;
  Input input = Input::open(project_file("examples/mysqldump.sql.gz"));
  EXPECT_EQ(sources::read_source(input, {{}, std::filesystem::temp_directory_path()}, sink), "slurmdbd dump");
  size_t steps = 0;
  for (const model::PackedJob& job : sink.jobs) {
    steps += job.steps().size();
  }
  EXPECT_EQ(sink.jobs.size(), 5035);
  EXPECT_EQ(steps, 13469);
  EXPECT_EQ(sink.clusters.front(), "hist");
  EXPECT_EQ(Zone::named("Europe/Berlin").local_iso(sink.attested), "2025-05-14T10:30:00");
  EXPECT_GT(sink.rollups, 0);
}

TEST(Dump, NamesWhatIdsStandFor) {
  CollectingSink sink;
  sink.read(dump("id_assoc, id_qos, state, state_reason_prev, timelimit, mem_req, nodelist, kill_requid, tres_alloc",
                 "(18209847448877558784, 7, 5, 2, 1027, 3, 4294967295, 9223372036854777856, 'None assigned', -1,"
                 " '1=8,2=4096,3=18446744073709551614,4=18446744073709551615,1001=2,1002=2,1009=1')"));
  const model::Job job = sink.jobs.at(0).job();
  EXPECT_EQ(static_cast<uint64_t>(*job.db_index), 18209847448877558784U);
  EXPECT_EQ(job.user, "ada");
  EXPECT_EQ(job.account, "physics");
  EXPECT_EQ(job.qos, "long");
  EXPECT_EQ(job.state, "REQUEUED");
  EXPECT_EQ(job.reason, "Resources");
  EXPECT_EQ(job.time_limit_minutes, model::k_unlimited);
  EXPECT_EQ(job.req_mem, "2048c");
  EXPECT_EQ(job.node_list, "");
  EXPECT_EQ(job.cancelled_by, std::nullopt);
  EXPECT_EQ(job.tres_alloc, "cpu=8,energy=-2,gres/gpu:a100=2,gres/gpu=2,mem=4096");
  EXPECT_THAT(sink.notes, testing::Contains(HasSubstr("such as 1009")));
}

TEST(Dump, LabelsArraysAndHeterogeneousJobs) {
  CollectingSink sink;
  sink.read(dump("id_array_job, id_array_task, array_task_str, array_max_tasks, pack_job_id, pack_job_offset",
                 "(1, 7, 0, 0, NULL, 0, 0, 0), (2, 9, 8, 3, NULL, 0, 0, 4294967294),"
                 "(3, 8, 8, 4294967294, '0x17F0', 2, 0, 4294967294), (4, 11, 0, 4294967294, '', 0, 10, 1)"));
  std::vector<std::string> labels;
  labels.reserve(sink.jobs.size());
  for (const model::PackedJob& job : sink.jobs) {
    labels.push_back(model::job_label(job.job()));
  }
  EXPECT_THAT(labels, testing::ElementsAre("7", "8_3", "8_[4-10,12%2]", "10+1"));
}

TEST(Dump, JoinsRowsInAnyOrder) {
  CollectingSink sink;
  sink.read(dump("state", "(9, 2, 3), (4, 1, 3)",
                 "INSERT INTO c_step_table (job_db_inx, id_step, nodelist, tres_usage_in_max_nodeid) VALUES"
                 "(9, 0, 'n[08-10]', '1=2,2=0,7=3'), (6, 0, '', ''), (4, -2, 'a', ''), (9, -1, 'a', '');"));
  ASSERT_EQ(sink.jobs.size(), 2);
  EXPECT_EQ(model::step_label(sink.jobs[0].job(), sink.jobs[0].steps().at(0)), "1.batch");
  EXPECT_EQ(sink.jobs[1].steps().at(0).in_max_node, "cpu=n10,mem=n08,vmem=(null)");
  EXPECT_EQ(model::step_label(sink.jobs[1].job(), sink.jobs[1].steps().at(1)), "2.extern");
  EXPECT_THAT(sink.notes, testing::Contains(HasSubstr("Left out 1 step of c")));
}

TEST(Dump, EndsAnOpenStepWithItsJob) {
  CollectingSink sink;
  sink.read(dump("state, time_end", "(1, 1, 7, 500)",
                 "INSERT INTO c_step_table (job_db_inx, id_step, state, time_end) VALUES (1, 0, 1, 0);"));
  EXPECT_EQ(sink.jobs.at(0).steps().at(0).end, 500);
  EXPECT_EQ(sink.jobs.at(0).steps().at(0).state, "NODE_FAIL");
}

TEST(Dump, GivesTheRealTotalDuringASuspension) {
  CollectingSink sink;
  sink.read(dump("state, time_start, time_end, time_suspended",
                 "(1, 1, 2, 1700000000, 0, 1700000470), (2, 2, 2, 1700000000, 0, 1700000100), (3, 3, 3, 1700000000, "
                 "1700000900, 60)",
                 "INSERT INTO c_suspend_table (job_db_inx, time_start, time_end) VALUES (1, 1700000500, 0), (1, "
                 "1700000100, 1700000130);"));
  EXPECT_EQ(sink.jobs.at(0).job().suspended, 30);
  EXPECT_EQ(sink.jobs.at(0).job().suspensions, "1700000100-1700000130,1700000500-0");
  EXPECT_EQ(sink.jobs.at(1).job().suspended, 0);
  EXPECT_EQ(sink.jobs.at(1).job().suspensions, "1700000100-0");
  EXPECT_EQ(sink.jobs.at(2).job().suspended, 60);
  EXPECT_EQ(sink.jobs.at(2).job().suspensions, std::nullopt);
}

TEST(Dump, KeepsOnlyTheOptionsOfScripts) {
  const std::string script = R"('#!/bin/sh\n#SBATCH --gres=gpu:2\n#SBATCH -J secret\nexport KEY=secret\n')";
  CollectingSink sink;
  sink.read(dump("batch_script, env_vars", "(1, 1, " + script + ", 'KEY=secret')"));
  sink.read(dump("script_hash_inx", "(1, 1, 7), (2, 2, 0), (3, 3, 8)",
                 "INSERT INTO c_job_script_table (hash_inx, batch_script) VALUES (7, " + script + ");"));
  EXPECT_EQ(sink.jobs.at(0).job().script_options, "--gres=gpu:2");
  EXPECT_EQ(sink.jobs.at(1).job().script_options, "--gres=gpu:2");
  EXPECT_EQ(sink.jobs.at(2).job().script_options, std::nullopt);
  EXPECT_EQ(sink.jobs.at(3).job().script_options, std::nullopt);
}

TEST(Dump, ReadsTheSchemaFromBeforeTres) {
  CollectingSink sink;
  sink.read(
      dump("cpus_alloc, mem_req", "(1, 1, 4, 2147484672)",
           "INSERT INTO c_step_table (job_db_inx, id_step, nodelist, max_rss, max_rss_node, ave_rss, min_cpu, ave_cpu)"
           " VALUES (1, 0, 'n[1-2]', 2, 1, 1.5, 3, 4.25);"));
  EXPECT_EQ(sink.jobs.at(0).job().alloc_cpus, 4);
  EXPECT_EQ(sink.jobs.at(0).job().req_mem, "1024c");
  const model::Step step = sink.jobs.at(0).steps().at(0);
  EXPECT_EQ(step.in_max, "mem=2048");
  EXPECT_EQ(step.in_max_node, "mem=n2");
  EXPECT_EQ(step.in_min, "cpu=3000");
  EXPECT_EQ(step.in_average, "cpu=4250,mem=1536");
}

TEST(Dump, UndoesTheDoubleEncodingOfLatin1Tables) {
  CollectingSink sink;
  sink.read("CREATE TABLE c_job_table (job_db_inx int, id_job int, job_name text) DEFAULT CHARSET=latin1;" +
            dump("job_name", "(1, 1, 'cafÃ© â‚¬'), (2, 2, 'café €')"));
  EXPECT_EQ(sink.jobs.at(0).job().name, "café €");
  EXPECT_EQ(sink.jobs.at(1).job().name, "café €");
}

constexpr std::string_view k_whole_dump = R"sql(-- phpMyAdmin SQL Dump
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
USE `slurm`;
DELIMITER $$
CREATE PROCEDURE `p` () BEGIN insert into c_job_table values (1); END$$
DELIMITER ;
CREATE TABLE IF NOT EXISTS `slurm`.`c_job_table` (
  `job_db_inx` bigint(20) UNSIGNED NOT NULL,
  `id_job` int(10) UNSIGNED NOT NULL, -- it's the id
  `job_name` tinytext NOT NULL DEFAULT ',',
  PRIMARY KEY (`job_db_inx`, `id_job`)
) ENGINE=InnoDB;
INSERT INTO `c_job_table` VALUES
(1, 1, 'it''s \'a\';\n-- (x) /* \\'),
(2, 2, 0x6869);
REPLACE INTO "c_job_table" ("job_name", "id_job", "job_db_inx") VALUES (_binary 'NULL', 3, 3);
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;)sql";

TEST(Dump, ReadsEachDialectHoweverTheBytesArrive) {
  std::string_view rest = k_whole_dump;
  const std::string padding = "--" + std::string(size_t{256} << 10, ' ') + "\n";
  std::string_view head = "-- MySQL dump\n";
  std::string_view filler = padding;
  Input input("input", [&](char* buffer, size_t size) {
    std::string_view& after_head = filler.empty() ? rest : filler;
    std::string_view& part = head.empty() ? after_head : head;
    const size_t count = part.copy(buffer, &part == &rest ? 1 : size);
    part.remove_prefix(count);
    return count;
  });
  CollectingSink sink;
  sources::read_source(input, {{}, std::filesystem::temp_directory_path()}, sink);
  EXPECT_EQ(sink.jobs.at(0).job().name, "it's 'a';\n-- (x) /* \\");
  EXPECT_EQ(sink.jobs.at(1).job().name, "hi");
  EXPECT_EQ(sink.jobs.at(2).job().name, "NULL");
}

TEST(Dump, IsRefusedWhereverItIsCutOff) {
  for (size_t size = 0; size + 1 < k_whole_dump.size(); ++size) {
    EXPECT_THROW(CollectingSink().read(std::string(k_whole_dump.substr(0, size))), Error) << size;
  }
  expect_refusal(std::string(k_whole_dump.substr(0, k_whole_dump.find("REPLACE"))), "input:17: the dump is cut off");
}

TEST(Dump, NamesTheLineAndTheCause) {
  expect_refusal(dump("time_end", "(1, 1, 5),\n(2, 2, 'soon')"),
                 "input:2: in c_job_table, time_end is 'soon', which is not a whole number");
  expect_refusal(dump("state", "(1, 1)"), "input:1: the row has 2 values, but c_job_table has 3 columns");
  expect_refusal("INSERT INTO c_job_table (job_db_inx, id_job, tres_alloc) VALUES (1, 1, '1=2,1009=1');",
                 "TRES 1009 has no name; tres_table must be read");
  expect_refusal(dump("tres_alloc", "(1, 1, '1=two')"), "'1=two' is not a list of TRES");
  expect_refusal("INSERT INTO c_job_table VALUES (1);", "dump it without --no-create-info");
  expect_refusal("CREATE TABLE posts (id int);", "has none of slurmdbd's tables");
}

TEST(Dump, RefusesWhatPassesALimit) {
  expect_refusal(fmt::format("CREATE TABLE c_job_table ({});", fmt::join(std::vector(4097, 'a'), ",")),
                 "more than 4096 columns");
  expect_refusal(dump("job_name", "(1, 1, '" + std::string(size_t{65} << 20, 'x') + "')"), "longer than 64 MiB");
}

TEST(Spool, SortsMoreRowsThanItHolds) {
  sources::slurmdbd::Spool spool(std::filesystem::temp_directory_path(), 2000);
  const std::array tables{spool.new_table(), spool.new_table()};
  std::array<std::multimap<uint64_t, std::string>, 2> expected;
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  for (size_t row = 0; row < 2000; ++row) {
    const uint64_t key = random() % 500 << 55;
    const std::string text = std::to_string(row) + std::string(random() % 300, 'x');
    spool.add(tables[row / 300 % 2], key, 0, std::array{Text(), Text(text)});
    expected[row / 300 % 2].emplace(key, text);
  }
  for (size_t table = 0; table < tables.size(); ++table) {
    const auto rows = spool.rows(tables[table], "t", {"null", "text"});
    for (const auto& [key, text] : expected[table]) {
      ASSERT_TRUE(rows->next());
      ASSERT_EQ(rows->text(0), std::nullopt);
      ASSERT_EQ(rows->text(1), text);
    }
    EXPECT_FALSE(rows->next());
  }
}

TEST(SlurmdbdCodes, AreSpeltAsSacctSpellsThem) {
  using namespace sources::slurmdbd;
  EXPECT_EQ(reason_name(198, slurm::ReasonCodes::before_25_11), "ReservationDeleted");
  EXPECT_EQ(reason_name(17, slurm::ReasonCodes::before_25_11), "FrontEndDown");
  EXPECT_EQ(reason_name(17, slurm::ReasonCodes::since_25_11), "NvidiaImexChannels");
  EXPECT_EQ(reason_name(999, slurm::ReasonCodes::since_25_11), "999");
  EXPECT_EQ(layout_name(0x321), "CCyclicFCyclic");
  EXPECT_EQ(layout_name(0x800002), "Block,Pack");
  EXPECT_EQ(layout_name(0x2000), "Unknown");
  EXPECT_EQ(frequency_name(2400000), "2.40G");
  EXPECT_EQ(frequency_name(2000), "2M");
  EXPECT_EQ(frequency_name(0x84000000), "OnDemand");
  EXPECT_EQ(frequency_name(k_unset), "Unknown");
  EXPECT_EQ(tasks_of_mask("0xAAAA"), "1-15:2");
  EXPECT_EQ(tasks_of_mask("0x2A"), "1,3,5");
  EXPECT_EQ(release_of_protocol(9728), "22.05");
  EXPECT_EQ(release_of_protocol(0), std::nullopt);
}

TEST(UnixNames, AreRecognisedAndChecked) {
  CollectingSink sink;
  EXPECT_EQ(sink.read("# local\r\nada:x:1:2:Ada L,,,:/home/ada:/bin/sh\r\nada:x:9:9:::\r\n+::::::\r\n"), "passwd");
  EXPECT_EQ(sink.read("staff:x:2:ada,ben\nusers:x:3:\n"), "group");
  EXPECT_EQ(sink.changes.size(), 3);
  expect_refusal("staff:x:2:\nusers:x:many:\n", "input:2: the line does not have the form NAME:x:GID:MEMBERS");
}

} // namespace
} // namespace tresor::test
