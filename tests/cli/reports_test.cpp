#include "support/program.hpp"

#include <gmock/gmock.h>

namespace tresor::reports_test {

using test::column;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Reports : public testing::Test {
protected:
  Reports() {
    m_tresor.import(
        "JobID|User|Account|JobName|State|Submit|Start|End|AllocTRES\n"
        "1|ada|optics|=cmd()|COMPLETED|2025-02-28T22:00:00|2025-02-28T23:00:00|2025-03-01T01:00:00|"
        "cpu=3,gres/gpu:a100=1,gres/gpu:v100=2,gres/gpu=3,license/ansys=5\n"
        "2|bo|botany|a\x1b[2Jb\xe9|FAILED|2025-03-01T00:00:00|2025-03-01T00:00:00|2025-03-01T00:10:00|cpu=16\n"
        "2.0||botany|step|FAILED|2025-03-01T00:00:00|2025-03-01T00:00:00|2025-03-01T00:10:00|cpu=16\n"
        "3|o'hara|botany|x|PENDING|2025-03-01T00:30:00|Unknown|Unknown|\n");
  }

  std::vector<std::string> values(const Program::Words& call, const std::string& key) const {
    return column(m_tresor.rows(call), key);
  }

  Program m_tresor;
};

TEST_F(Reports, UsageIsCutAtTheEdgesOfPeriods) {
  EXPECT_THAT(values({"usage", "--by", "month"}, "cpu_seconds"), ElementsAre("10800", "20400"));
  EXPECT_THAT(values({"usage", "--period", "2025-02", "--tres", "license/ansys"}, "license/ansys_seconds"),
              ElementsAre("18000"));
  EXPECT_THAT(values({"usage", "--by", "size"}, "size"), ElementsAre("0", "3-4", "9-16"));
  EXPECT_THAT(m_tresor.output({"usage", "--by", "user", "--tres", "gpu", "--unit", "minutes", "--user", "ada"}),
              "User   Jobs  GPU minutes\nada       1          360\nTotal     1          360\n");
}

TEST_F(Reports, GpuTypesShareAJobOut) {
  EXPECT_THAT(values({"usage", "--by", "gpu-type"}, "gpu_type"), ElementsAre("a100", "none", "v100"));
  EXPECT_THAT(values({"usage", "--by", "gpu-type"}, "gpu_seconds"), ElementsAre("7200", "0", "14400"));
  const Program::Words v100{"usage", "--by", "gpu-type", "--tres", "gres/gpu:v100,license/ansys"};
  EXPECT_THAT(values(v100, "gres/gpu:v100_seconds"), ElementsAre("0", "0", "14400"));
  EXPECT_THAT(values(v100, "license/ansys_seconds"), ElementsAre("36000", "0", "0"));
  EXPECT_THAT(m_tresor.run(v100).errors, Not(HasSubstr("type is unknown")));
  m_tresor.import("JobID|Start|End|AllocTRES\n4|2025-03-01T00:00:00|2025-03-01T01:00:00|cpu=1,gres/gpu=1\n");
  EXPECT_THAT(m_tresor.run(v100).errors, HasSubstr("leave out 1 job whose type is unknown"));
}

TEST_F(Reports, TheTreeSumsWhatIsBelow) {
  EXPECT_THAT(m_tresor.run({"usage", "--tree"}).errors, HasSubstr("no tree of accounts"));
  m_tresor.import("Cluster|Account|User|Partition|Par Name|ID\ncluster|root||||1\ncluster|science|||root|2\n"
                  "cluster|optics|||science|3\ncluster|botany|||science|4\n");
  EXPECT_THAT(values({"usage", "--tree"}, "account"), ElementsAre("root", "science", "botany", "optics"));
  EXPECT_THAT(values({"usage", "--tree"}, "cpu_seconds"), ElementsAre("31200", "31200", "9600", "21600"));
  EXPECT_THAT(values({"usage", "--by", "account", "--level", "1"}, "account"), ElementsAre("science"));
  EXPECT_THAT(values({"usage", "--account", "science"}, "jobs"), ElementsAre("3"));
}

TEST_F(Reports, JobsAreFilteredSortedAndPaged) {
  EXPECT_THAT(values({"jobs", "--user", "o'hara"}, "job_id"), ElementsAre("3"));
  EXPECT_THAT(values({"jobs", "--state", "f", "--steps"}, "job_id"), ElementsAre("2", "2.0"));
  EXPECT_THAT(values({"jobs", "--sort", "cpus:desc", "--steps", "--limit", "2"}, "job_id"),
              ElementsAre("2", "2.0", "1"));
  EXPECT_THAT(values({"jobs", "--sort", "cpu_seconds", "--offset", "1", "--limit", "1"}, "job_id"), ElementsAre("2"));
  EXPECT_THAT(values({"jobs", "--from", "2025-03-01T00:10", "--fields", "cpu_seconds"}, "cpu_seconds"),
              ElementsAre("9000", "0"));
  EXPECT_THAT(m_tresor.output({"job", "1"}), HasSubstr("GPUs            3 (recorded)"));
  EXPECT_EQ(m_tresor.run({"job", "9"}).exit_code, 1);
}

TEST_F(Reports, JobsWithoutDatesAreLeftOutOfWindowsAloud) {
  m_tresor.import("JobID|Elapsed|AllocCPUS\n9|00:00:10|1\n");
  EXPECT_THAT(values({"usage", "--by", "year"}, "cpu_seconds"), ElementsAre("31200", "10"));
  EXPECT_THAT(m_tresor.run({"usage", "--period", "2025"}).errors, HasSubstr("leaves out 1 job without dates"));
}

TEST(UnknownUsage, IsNotMadeZeroByAJobThatNeverStarted) {
  const Program tresor;
  tresor.import("JobID|User|State|Submit|Start|End|AllocCPUS\n"
                "1|ada|COMPLETED|2025-03-01T00:00:00|2025-03-01T00:00:00|2025-03-01T01:00:00|4\n"
                "2|ada|PENDING|2025-03-01T00:00:00|Unknown|Unknown|0\n"
                "3|bo|PENDING|2025-03-01T00:00:00|Unknown|Unknown|0\n");
  EXPECT_THAT(column(tresor.rows({"usage"}), "gpu_seconds"), ElementsAre("null"));
  EXPECT_THAT(column(tresor.rows({"usage", "--by", "user"}), "gpu_seconds"), ElementsAre("null", "0"));
}

TEST(JobFields, TakeSacctsNamesAndLeaveOutUnmeasuredEnergy) {
  const Program tresor;
  tresor.output({"import", test::project_file("examples/live/mysqldump.sql.gz")});
  const auto rows = tresor.rows({"jobs", "--job", "5", "--fields", "NCPUS,AllocCPUS,NNodes,AllocTRES"});
  EXPECT_THAT(column(rows, "cpus"), ElementsAre("2"));
  EXPECT_THAT(column(rows, "nodes"), ElementsAre("1"));
  EXPECT_THAT(column(rows, "tres_alloc"), ElementsAre("billing=22,cpu=2,gres/gpu:a100=2,gres/gpu=2,mem=2000,node=1"));
  EXPECT_THAT(tresor.output({"jobs", "--steps", "--fields", "all", "--format", "json"}), Not(HasSubstr("energy=-")));
}

TEST_F(Reports, UsersTextStaysText) {
  EXPECT_THAT(m_tresor.output({"jobs"}), HasSubstr("a\\x1b[2Jb\\xe9"));
  EXPECT_THAT(m_tresor.output({"job", "2"}), Not(HasSubstr("\x1b")));
  EXPECT_EQ(m_tresor.output({"jobs", "--job", "1", "--fields", "name,start,elapsed_seconds", "--format", "csv"}),
            "Name,Start,Elapsed hours\n'=cmd(),2025-02-28 23:00:00,2.0000\n");
  EXPECT_THAT(values({"jobs", "--job", "2"}, "name"), ElementsAre("a\x1b[2Jb\ufffd"));
}

TEST_F(Reports, WrongCallsGetAHint) {
  for (const auto& [call, hint] : std::vector<std::pair<Program::Words, std::string>>{
           {{"usgae"}, "Did you mean 'usage'?"},
           {{"usage", "--peroid", "2025"}, "Did you mean '--period'?"},
           {{"usage", "--by", "acount"}, "Did you mean 'account'?"},
           {{"jobs", "--fields", "gpu"}, "Did you mean 'gpus'?"},
           {{"usage", "--from", "2025-03-02", "--to", "2025-03-01"}, "the window ends before it starts"},
           {{"usage", "--user", ""}, "--user needs a value"},
           {{"jobs", "--limit", "ten"}, "must be a whole number"},
           {{"export", "--"}, "is required"},
           {{"bank", "open", "--account", "chem", "--"}, "is required"},
       }) {
    const ProcessResult result = m_tresor.run(call);
    EXPECT_EQ(result.exit_code, 2) << hint;
    EXPECT_THAT(result.errors, HasSubstr(hint));
    EXPECT_EQ(result.output, "");
  }
}

TEST_F(Reports, AClosedPipeIsQuietAndAFullDiskIsNot) {
  EXPECT_EQ(m_tresor.run_unread({"jobs"}).errors, "");
  CommandLine line = m_tresor.command({"jobs"});
  line.words.insert(line.words.begin(), {"bash", "-c", "exec \"$@\" >/dev/full", "-"});
  EXPECT_THAT(run_process(line).errors, HasSubstr("No space left on device"));
}

TEST(FirstRun, SaysHowToStart) {
  const Program tresor;
  const ProcessResult result = tresor.run({"usage"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.errors, HasSubstr("tresor sync --sacct"));
  EXPECT_FALSE(std::filesystem::exists(tresor.store()));
  EXPECT_THAT(tresor.output({"usage", "--help"}), HasSubstr("Examples:"));
}

} // namespace tresor::reports_test
