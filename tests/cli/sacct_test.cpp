// The sacct drop-in on the sample cluster, whose exports came from Slurm 22.05.8, and on small text exports.

#include "base/input.hpp"
#include "base/text.hpp"
#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tresor::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Words = Program::Words;

Words sacct(std::string_view line) {
  Words arguments{"sacct"};
  for (const std::string_view word : words(line)) {
    arguments.emplace_back(word);
  }
  return arguments;
}

void expect_same_lines(const std::string& output, const std::string& file) {
  Input expected = Input::open(project_file(file));
  std::string_view rest = output;
  while (const auto line = expected.line()) {
    ASSERT_EQ(take_until(rest, '\n'), *line) << file << ":" << expected.line_number();
  }
  EXPECT_EQ(rest, "");
}

class SacctOnSample : public testing::Test {
protected:
  static void SetUpTestSuite() {
    program = std::make_unique<Program>();
    program->set("TZ", "Europe/Berlin");
    program->set("TRESOR_NOW", "2025-05-14T10:30:00");
    program->output({"import", "--as-of", "2025-05-14T10:30:00", project_file("examples/mysqldump.sql.gz"),
                     project_file("examples/passwd"), project_file("examples/group")});
  }
  static void TearDownTestSuite() { program.reset(); }

  static std::string answer(std::string_view line) { return program->output(sacct(line)); }

  static ProcessResult with(const std::string& variable, const std::string& value, std::string_view line) {
    CommandLine command = program->command(sacct(line));
    command.environment.emplace_back(variable, value);
    return run_process(command);
  }

  static ProcessResult as_release(const std::string& release, std::string_view line) {
    const std::string settings = "[compat]\nrelease = \"" + release + "\"\n";
    return with("TRESOR_SETTINGS", program->scratch().write("release.toml", settings), line);
  }

  static inline std::unique_ptr<Program> program;
};

TEST_F(SacctOnSample, PrintsTheSameOnAnyNumberOfThreads) {
  for (const std::string options : {"-P -o ALL", "-l", "--json"}) {
    const std::string line = "-a -S 2025-01-01 " + options;
    const ProcessResult alone = with("TRESOR_THREADS", "1", line);
    const ProcessResult together = with("TRESOR_THREADS", "3", line);
    EXPECT_GT(alone.output.size(), 1'000'000U);
    EXPECT_TRUE(alone.output == together.output) << options;
    EXPECT_EQ(alone.errors, together.errors);
  }
}

TEST(Sacct, HidesEarlierAttemptsInShortAndLongLists) {
  for (const int jobs : {10, 12'000}) {
    std::string text = "JobIDRaw|State|Submit|Eligible|Start|End\n";
    const auto add = [&](int id, int day) {
      text += fmt::format("{0}|FAILED|{1}|{1}|{1}|{1}\n", id, fmt::format("2025-03-{:02}T08:00:00", day));
    };
    for (int id = 1; id <= jobs; ++id) {
      add(id, 1);
    }
    add(1, 9);
    add(jobs, 9);
    const Program tresor;
    tresor.import(text);
    const std::string listed = tresor.output(sacct("-anP -S 2025-03-01 -o JobIDRaw"));
    EXPECT_EQ(std::ranges::count(listed, '\n'), jobs);
    EXPECT_TRUE(listed.starts_with("2\n") && listed.ends_with(fmt::format("\n{}\n1\n{}\n", jobs - 1, jobs)));
  }
}

TEST_F(SacctOnSample, PrintsEveryFieldOfEveryJobAsSlurmDid) {
  expect_same_lines(answer("-a -S 2025-01-14 -E 2025-05-14T10:30:00 -P --duplicates -o ALL"),
                    "examples/sacct-all-fields.txt.gz");
}

TEST_F(SacctOnSample, AnswersThroughALink) {
  CommandLine command = program->command({"-j", "1001", "-X"});
  const Path link = program->scratch().path() / "sacct";
  std::filesystem::create_symlink(command.words.front(), link);
  command.words.front() = link;
  EXPECT_EQ(run_process(command).output,
            "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode \n"
            "------------ ---------- ---------- ---------- ---------- ---------- -------- \n"
            "1001             bwa_54        cpu     ling01         32 OUT_OF_ME+    0:125 \n");
}

TEST_F(SacctOnSample, FitsEachKindOfValueToItsWidth) {
  EXPECT_EQ(answer("-nX -j 1001 -o jobid%3,jobname%-8,cputimeraw%2,submit%10"), "10+ bwa_54   103328 2025-01-14 \n");
  EXPECT_EQ(answer("-n -j 1001.batch -p --delimiter=; --units=M -o jobid,maxrss"), "1001.batch;128000M;\n");
}

TEST_F(SacctOnSample, FollowsItsEnvironment) {
  EXPECT_EQ(with("SACCT_FORMAT", "user,acc", "-PX -j 1001").output, "User|Account\nlena2|ling01\n");
  EXPECT_EQ(with("SLURM_TIME_FORMAT", "%s", "-nPX -j 1001 -o start").output, "1736809715\n");
  EXPECT_EQ(with("TZ", "Asia/Kolkata", "-nPX -j 1001 -o start").output, "2025-01-14T04:38:35\n");
}

TEST_F(SacctOnSample, TruncatesToTheWindow) {
  EXPECT_EQ(answer("-nPXT -j 1001 -S 011425-00:30 -E 2025-01-14T01:00 -o start,end,elapsed,cputimeraw"),
            "2025-01-14T00:30:00|2025-01-14T01:00:00|00:30:00|57600\n");
}

TEST_F(SacctOnSample, ListsNoStepsWhenAskedOnlyAboutWaiting) {
  EXPECT_EQ(answer("-nP -j 1001.batch -s PD -S 2025-01-14 -E 2025-01-15 -o jobid"), "1001\n");
  EXPECT_EQ(answer("-nP -j 1001.batch -s PD,R -S 2025-01-14 -E 2025-01-15 -o jobid"), "1001.batch\n");
}

TEST_F(SacctOnSample, SpeaksTheReleaseInTheSettings) {
  EXPECT_EQ(answer("-V"), "slurm 22.05.8\n");
  EXPECT_EQ(as_release("24.11", "-PX -j 1001 -o planned,flags").output,
            "Planned|Flags\n00:00:00|SchedMain,StartReceived\n");
  for (const auto& [release, fields] :
       {std::pair("20.02", 109), {"20.11", 107}, {"23.02", 112}, {"24.05", 115}, {"25.05", 120}, {"26.05", 123}}) {
    EXPECT_EQ(words(as_release(release, "-e").output).size(), fields) << release;
  }
}

// tresor's own reader of sacct's JSON knows the format from other sites' files.
TEST_F(SacctOnSample, WritesJsonThatImportsToTheSameJobInEachVersion) {
  constexpr std::string_view k_question = "-nP -j 1001 -o jobid,state,elapsed,alloctres,maxrss";
  const std::string original = answer(k_question);
  for (const char* release : {"21.08", "23.02", "23.11", "26.05"}) {
    Program copy;
    copy.import(as_release(release, "-j 1001 --json").output);
    EXPECT_EQ(copy.output(sacct(k_question)), original) << release;
  }
}

TEST_F(SacctOnSample, NotesSlurmsWrongFiguresAndStaleData) {
  EXPECT_THAT(program->run(sacct("-aX -S 2025-05-01 -I 2")).errors, HasSubstr("--ncpus tests another count"));
  EXPECT_THAT(program->run(sacct("-u ben -X --json")).errors, HasSubstr("--json ignores -T, -u"));
  EXPECT_THAT(with("TRESOR_NOW", "2025-05-20T10:30:00", "-aX -s R").errors, HasSubstr("6 days old"));
  EXPECT_EQ(program->run(sacct("-aX -s R")).errors, "");
}

TEST_F(SacctOnSample, RefusesByNameAndPrintsNothing) {
  for (const auto& [line, complaint] : {std::pair("-B -j 1001", "--batch-script is not supported"),
                                        {"--env -j 1001", "--env-vars is not supported"},
                                        {"--yaml", "--yaml is not supported"},
                                        {"--array", "Slurm 22.05.8 has no option --array"},
                                        {"--json=v0.0.99", "--json=v0.0.99 is not supported"},
                                        {"--frobnicate", "'--frobnicate'"},
                                        {"-o", "'-o' requires an argument"},
                                        {"-o jobid,elapsde", "Did you mean 'Elapsed'?"},
                                        {"-o jobid%999999999", "past the limit"},
                                        {"-S yesterday", "Invalid time specification: yesterday"},
                                        {"-S 2025-03-02 -E 2025-03-01", "after end time"},
                                        {"-j 12_[1-3]", "Bad job/step specified"},
                                        {"-u no-such-user", "Invalid user id: no-such-user"},
                                        {"-M elsewhere", "no cluster 'elsewhere'"}}) {
    const ProcessResult result = program->run(sacct(line));
    EXPECT_EQ(result.exit_code, 1) << line;
    EXPECT_EQ(result.output, "") << line;
    EXPECT_THAT(result.errors, AllOf(StartsWith("sacct: error: "), HasSubstr(complaint))) << line;
  }
}

TEST_F(SacctOnSample, KnowsTheReasonsAndJsonVersionsOfLateReleases) {
  EXPECT_THAT(as_release("24.11", "--helpreason").output, HasSubstr("FrontEndDown"));
  EXPECT_THAT(as_release("25.11", "--helpreason").output, HasSubstr("NvidiaImexChannels"));
  EXPECT_EQ(words(as_release("24.11", "--json=list").output).size(), 3U);
  EXPECT_EQ(as_release("25.05", "--json=list").output,
            "data_parser/v0.0.40\ndata_parser/v0.0.41\ndata_parser/v0.0.42\ndata_parser/v0.0.43\n");
}

TEST(Sacct, FindsAJobByItsSluid) {
  const Program tresor;
  tresor.import("JobID|SLUID|OriginalSLUID|State|Submit|Start|End\n"
                "7|sFSDJZRSE6CV00|sFSDJZRSE6CV00|COMPLETED|1735775900|1735775900|1735776050\n"
                "7.0|||COMPLETED|1735775900|1735775900|1735776050\n"
                "8|sFSDJZRSE6CV01|sFSDJZRSE6CV01|FAILED|1735775900|1735775900|1735776050\n");
  EXPECT_EQ(tresor.output(sacct("-nP -o JobID -j sFSDJZRSE6CV01")), "8\n");
  EXPECT_EQ(tresor.output(sacct("-nP -o JobID -j sFSDJZRSE6CV00.0,8")), "7.0\n8\n");
}

TEST(Sacct, GivesHelpWithoutAStore) {
  const Program tresor;
  EXPECT_THAT(tresor.output(sacct("--help")), StartsWith("Usage: sacct [OPTION]"));
  EXPECT_THAT(tresor.output(sacct("--usage")), StartsWith("Usage: sacct [options]"));
  EXPECT_EQ(tresor.run(sacct("-a")).exit_code, 1);
}

TEST(SacctOnText, LeavesBlankWhatTheExportLacksAndSaysSo) {
  Program program;
  program.import("JobID|User|Start|Elapsed|AllocCPUS|State\n"
                 "7|ada|2025-03-01T10:00:00|01:00:00|4|COMPLETED\n"
                 "8|ben|2025-03-05T10:00:00|00:30:00|2|FAILED\n");
  const ProcessResult result =
      program.run(sacct("-anP -S 2025-03-01T10:30 -E 2025-03-02 -o jobid,user,cputime,exitcode,totalcpu,qos"));
  EXPECT_EQ(result.output, "7|ada|04:00:00|||\n");
  EXPECT_THAT(result.errors, AllOf(HasSubstr("ExitCode, TotalCPU, QOS"), Not(HasSubstr("CPUTime"))));
  EXPECT_EQ(program.output(sacct("-nP -u ben -s F -S 2025-03-01 -E 2025-04-01 -o jobid")), "8\n");
}

TEST(SacctOnText, HidesEarlierAttemptsOnlyWhereALaterOneMatches) {
  Program program;
  program.import("Cluster|JobID|JobIDRaw|Submit|Start|End|State\n"
                 "a|7|7|2025-01-31T10:00:00|2025-01-31T10:00:00|2025-02-01T11:00:00|REQUEUED\n"
                 "a|7|7|2025-02-01T11:00:00|2025-02-03T10:00:00|2025-02-03T11:00:00|COMPLETED\n"
                 "b|7|7|2025-02-01T00:00:00|2025-02-01T00:00:00|2025-02-01T01:00:00|FAILED\n");
  EXPECT_EQ(program.output(sacct("-nP -M a -j 7 -o state")), "COMPLETED\n");
  EXPECT_EQ(program.output(sacct("-nP -M a -j 7 -E 2025-02-01 -o state")), "REQUEUED\n");
  EXPECT_EQ(program.output(sacct("-nP -L -D -j 7 -o cluster,state")), "a|REQUEUED\nb|FAILED\na|COMPLETED\n");
  EXPECT_THAT(program.run(sacct("-j 7")).errors, HasSubstr("choose with -M"));
}

} // namespace
} // namespace tresor::test
