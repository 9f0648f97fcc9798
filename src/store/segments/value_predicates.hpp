// What a Condition on one column asks of a value. segment_sql.cpp says the same to DuckDB.
#pragma once

#include "store/query.hpp"

#include <functional>

namespace tresor::store {

// Takes a text as it is stored.
using TextTest = std::function<bool(std::string_view text)>;
TextTest text_test_of(const Condition& condition);

// The numbers that pass a condition.
class NumberTest {
public:
  explicit NumberTest(const Condition& condition);

  // The test is whether a number lies between these, ends included, unless it also needs is_listed().
  int64_t least() const { return m_least; }
  int64_t most() const { return m_most; }
  bool has_list() const { return m_list.size() > 1; }
  bool is_listed(int64_t number) const { return std::ranges::binary_search(m_list, number); }

  // Of the numbers between two, ends included.
  bool passes_any(int64_t least, int64_t most) const;
  bool passes_all(int64_t least, int64_t most) const;

private:
  int64_t m_least = INT64_MIN;
  int64_t m_most = INT64_MAX;
  std::vector<int64_t> m_list; // Sorted.
};

} // namespace tresor::store
