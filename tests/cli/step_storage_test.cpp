// Steps come back as they were imported, however the files hold them.

#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tresor::step_storage_test {

using test::column;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view k_header =
    "JobID|User|Account|State|Submit|Start|End|AllocTRES|JobName|TRESUsageInAve|TRESUsageInMax|TRESUsageInTot\n";
constexpr std::string_view k_run = "COMPLETED|1740787200|1740787200|1740790800|cpu=2,node=1";

TEST(StepStorage, MeasurementsThatEqualTheMeanAreReadAsLists) {
  Program tresor;
  tresor.import(fmt::format("{0}7|ada|optics|{1}|sweep|||\n"
                            "7.0||optics|{1}|one|mem=1K|mem=1K|mem=1K\n"
                            "7.1||optics|{1}|two|mem=2K|mem=3K|mem=4K\n",
                            k_header, k_run));
  // A second import rewrites the file.
  tresor.import(fmt::format("{}8|ada|optics|{}|later|||\n", k_header, k_run));
  EXPECT_EQ(tresor.output({"sacct", "-nP", "-j", "7", "-o", "MaxRSS"}), "\n1K\n3K\n");
  EXPECT_THAT(column(tresor.rows({"sql", "SELECT in_total FROM steps ORDER BY id"}), "in_total"),
              ElementsAre("mem=1024", "mem=4096"));
  tresor.output({"verify"});
}

TEST(StepStorage, AJobKeepsItsStepsAcrossBatchesAndPages) {
  std::string text(k_header);
  std::map<int, std::string> expected;
  for (int job = 1; job <= 3; ++job) {
    text += fmt::format("{}|ada|optics|{}|sweep|||\n", job, k_run);
    expected[job] = "sweep\n";
    for (int step = 0; step < 2500; ++step) {
      const std::string name = fmt::format("{:x<150}", fmt::format("{}-{}", job, step));
      text += fmt::format("{}.{}||optics|{}|{}|||\n", job, step, k_run, name);
      expected[job] += name + "\n";
    }
  }
  Program tresor;
  tresor.import(text);
  for (const auto& [job, names] : expected) {
    EXPECT_TRUE(tresor.output({"sacct", "-nP", "-j", std::to_string(job), "-o", "JobName"}) == names) << job;
  }
}

TEST(StepStorage, OneJobIsListedWithoutLoadingDuckDb) {
  Program tresor;
  tresor.import(fmt::format("{}7|ada|optics|{}|sweep|||\n", k_header, k_run));
  tresor.set("LD_DEBUG", "files");
  EXPECT_THAT(tresor.run({"usage"}).errors, HasSubstr("libduckdb"));
  EXPECT_THAT(tresor.run({"sacct", "-j", "7"}).errors, Not(HasSubstr("libduckdb")));
}

} // namespace tresor::step_storage_test
