#include "base/error.hpp"
#include "support/collecting_sink.hpp"

#include <random>

#include <gtest/gtest.h>

namespace tresor::test {
namespace {

std::string random_name(std::mt19937& random) {
  constexpr std::string_view k_letters = "ab |||,\n;";
  std::string name;
  for (size_t size = random() % 4 == 0 ? random() % 12 : 0; size > 0; --size) {
    name += k_letters[random() % k_letters.size()];
  }
  return "x" + name;
}

// Enough rows for several blocks, so that steps and line breaks meet their edges and both threads take part.
TEST(SacctTextProperty, AnyNameComesBackWithItsJobAndSteps) {
  constexpr size_t k_jobs = 6000;
  std::mt19937 random(1);
  std::vector<std::string> names;
  std::string text = "JobID|User|JobName|State|Elapsed|Reason\n";
  for (size_t id = 0; id < k_jobs; ++id) {
    names.push_back(random_name(random));
    text += fmt::format("{}|ada|{}|FAILED|00:00:07|{:r<400}\n", id, names.back(), "");
    for (size_t step = 0; step < id % 3; ++step) {
      text += fmt::format("{}.{}||{}|FAILED|00:00:07|\n", id, step, names.back());
    }
  }
  CollectingSink sink;
  sink.read(text);
  ASSERT_EQ(sink.jobs.size(), k_jobs);
  for (const model::PackedJob& packed : sink.jobs) {
    const auto id = static_cast<size_t>(*packed.job().id);
    ASSERT_EQ(packed.job().name, names[id]);
    ASSERT_EQ(packed.steps().size(), id % 3);
  }
  const auto lines = std::ranges::count(text, '\n');
  try {
    CollectingSink().read(text + "6000|broken\n");
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with(fmt::format("input:{}:", lines + 1))) << error.what();
  }
}

TEST(SacctTextProperty, TwoBadRowsNeverMakeOneGoodOne) {
  EXPECT_THROW(CollectingSink().read("JobID|JobName|State|Elapsed|NCPUS\n1|a|FAILED|soon|2\n?|b|FAILED|00:00:07|4\n"),
               Error);
}

TEST(SacctTextProperty, AFileCutAnywhereIsRefusedOrGivesOnlyTrueValues) {
  const std::string header = "JobID|JobName|Start|Elapsed|NCPUS|AllocTRES|End\n";
  const std::string row = "71|a|b|2025-03-09T08:00:00|01:10:11|12|cpu=12,node=1|2025-03-09T09:10:11";
  for (size_t size = 1; size < row.size(); ++size) {
    EXPECT_THROW(CollectingSink().read(header + row.substr(0, size)), Error) << row.substr(0, size);
  }
  EXPECT_NO_THROW(CollectingSink().read(header + row));
}

} // namespace
} // namespace tresor::test
