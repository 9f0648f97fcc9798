#include "usage/reports/row_sorter.hpp"

#include <random>

#include <gtest/gtest.h>

namespace tresor::row_sorter_test {

std::vector<Row> read_all(usage::RowSorter& sorter) {
  std::vector<Row> all;
  sorter.read([&](std::span<const Row> rows) { all.append_range(rows); });
  return all;
}

TEST(RowSorter, OrdersEachKindOfValueAndPutsUnknownLast) {
  const Zone* zone = &Zone::named("UTC");
  for (const Row& rising : std::vector<Row>{{INT64_MIN, int64_t{-1}, int64_t{0}, int64_t{256}, INT64_MAX},
                                            {-2.5, -0.5, 0.0, 0.25, 1e300},
                                            {"", "a", std::string("a\0", 2), "a b", "ab", "\xc3\xa9"},
                                            {false, true},
                                            {Moment{-5, zone}, Moment{7, zone}}}) {
    for (const bool descending : {false, true}) {
      usage::RowSorter sorter({descending, false}, std::nullopt);
      std::vector<Row> expected;
      sorter.add({Value(), "z"}, std::vector<Row>{{Value()}});
      for (const Value& value : rising) {
        sorter.add({value, "z"}, std::vector<Row>{{value}});
        expected.insert(descending ? expected.begin() : expected.end(), Row{value});
      }
      expected.push_back({Value()});
      EXPECT_EQ(read_all(sorter), expected);
    }
  }
}

TEST(RowSorter, GivesWhatAStableSortGivesWhateverTheLimitAndTheMemory) {
  std::mt19937 random(1);
  std::vector<Row> rows;
  rows.reserve(5000);
  for (int64_t arrival = 0; arrival < 5000; ++arrival) {
    rows.push_back({static_cast<int64_t>(random() % 300), arrival, std::string(arrival == 77 ? 200'000 : 9, 'x')});
  }
  std::vector<Row> sorted = rows;
  std::ranges::stable_sort(sorted, std::greater(), [](const Row& row) { return std::get<int64_t>(row[0]); });

  for (const std::optional<int64_t> limit : std::vector<std::optional<int64_t>>{std::nullopt, 0, 1, 40, 4999, 9000}) {
    for (const size_t memory : {size_t{20'000}, usage::RowSorter::k_default_memory}) {
      usage::RowSorter sorter({true}, limit, memory);
      for (const Row& row : rows) {
        sorter.add({row[0]}, {&row, 1});
      }
      const std::vector<Row> expected(sorted.begin(), sorted.begin() + std::min<int64_t>(limit.value_or(5000), 5000));
      EXPECT_TRUE(read_all(sorter) == expected) << limit.value_or(-1) << " " << memory;
    }
  }
}

} // namespace tresor::row_sorter_test
