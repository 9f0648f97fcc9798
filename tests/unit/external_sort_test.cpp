// The external sort against std::multimap, and a long list of steps against a vector.

#include "base/external_sort.hpp"
#include "model/packed_job.hpp"

#include <map>
#include <random>

#include <gmock/gmock.h>

namespace tresor::external_sort_test {

using Records = std::vector<std::pair<std::string, std::string>>;

Records read_all(ExternalSort& sort, size_t partition) {
  Records found;
  for (SortedRecords records = sort.read(partition); records.next();) {
    found.emplace_back(records.key(), records.value());
  }
  return found;
}

TEST(ExternalSort, OrdersByBytesAndKeepsEqualKeysInOrder) {
  const std::vector<std::string> keys{"", "a", std::string("a\0", 2), "\xff", "same prefix 1", "same prefix 2"};
  for (const size_t memory : {size_t{1}, size_t{3000}, size_t{1} << 30}) {
    ExternalSort sort(temporary_directory(), memory);
    std::array<std::multimap<std::string, std::string>, 2> expected;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    for (int record = 0; record < 500; ++record) {
      const std::string& key = keys[random() % keys.size()];
      const std::string value = std::to_string(record) + std::string(record == 77 ? 600'000 : random() % 50, 'x');
      const size_t partition = random() % 2;
      sort.add(key, value, partition);
      expected[partition].emplace(key, value);
    }
    for (const size_t partition : {0, 1, 0}) {
      EXPECT_EQ(sort.count(partition), std::ssize(expected[partition]));
      EXPECT_TRUE(read_all(sort, partition) == Records(expected[partition].begin(), expected[partition].end()));
    }
    EXPECT_THAT(read_all(sort, 2), testing::IsEmpty());
  }
}

TEST(ExternalSort, NumberKeysSortAsNumbers) {
  EXPECT_LT(std::string_view(NumberKey(255)), std::string_view(NumberKey(256)));
  EXPECT_EQ(NumberKey::number_in(NumberKey(UINT64_MAX - 1)), UINT64_MAX - 1);
}

TEST(StepList, GivesBackLongAndShortListsAlike) {
  for (const int64_t count : {3, 5000}) {
    model::StepList steps;
    for (int64_t id = 0; id < count; ++id) {
      steps.push_back({.id = id, .name = "srun"});
    }
    std::string bytes;
    model::pack(model::Job{.as_of = 7}, steps, bytes);
    model::Job job;
    model::StepList unpacked;
    model::unpack(bytes, job, unpacked);
    unpacked.take_provenance_from(job);
    steps.append(unpacked);

    ASSERT_EQ(std::ssize(steps), 2 * count);
    int64_t place = 0;
    for (const model::Step& step : steps) {
      ASSERT_EQ(step.id, place % count);
      ASSERT_EQ(step.name, "srun");
      ASSERT_EQ(step.as_of, place++ < count ? Int() : Int(7));
    }
  }
}

} // namespace tresor::external_sort_test
