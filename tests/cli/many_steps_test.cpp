// A job with so many steps that they stay packed, and span several of the reader's blocks.

#include "support/program.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tresor::many_steps_test {

using test::Program;
using testing::HasSubstr;

// Each step uses one CPU second. Their long names make the text larger than a block.
std::string job_with_steps(int first, int last, std::string_view step_state) {
  constexpr int64_t k_start = 1740787200;
  const std::string name(4000, 'x');
  std::string text = "JobID|State|Submit|Start|End|AllocTRES|TotalCPU|JobName\n";
  text += fmt::format("7|COMPLETED|{0}|{0}|{1}|cpu=1||sweep\n", k_start, k_start + 9000);
  for (int step = first; step < last; ++step) {
    text += fmt::format("7.{0}|{1}|{2}|{2}|{3}|cpu=1|00:01.000|{4}{0}\n", step, step_state, k_start + step,
                        k_start + step + 1, name);
  }
  return text;
}

TEST(ManySteps, AreStoredOnceAndMergedStepByStep) {
  const Program tresor;
  const std::string text = job_with_steps(0, 5000, "COMPLETED");
  EXPECT_THAT(tresor.import(text, {"--as-of", "2025-03-02"}), HasSubstr("1 new"));
  EXPECT_THAT(tresor.import(text, {"--as-of", "2025-03-02"}), HasSubstr("1 unchanged"));
  EXPECT_THAT(tresor.import(job_with_steps(4000, 6000, "FAILED"), {"--as-of", "2025-03-03"}), HasSubstr("1 updated"));

  const test::JsonRow steps = tresor
                                  .rows({"sql", "SELECT count(*) AS n, count(DISTINCT name) AS names, "
                                                "count_if(state = 'FAILED') AS failed FROM steps"})
                                  .at(0);
  EXPECT_EQ(steps.at("n"), "6000");
  EXPECT_EQ(steps.at("names"), "6000");
  EXPECT_EQ(steps.at("failed"), "2000");
  EXPECT_EQ(tresor.rows({"sql", "SELECT cpu_used_us FROM jobs"}).at(0).at("cpu_used_us"), "6000000000");
  tresor.output({"verify"});
}

} // namespace tresor::many_steps_test
