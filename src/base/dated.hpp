// A value that changes over time, such as a node's hardware or the tree of accounts.
#pragma once

#include "base/time.hpp"

#include <algorithm>
#include <vector>

namespace tresor {

// A value that holds from a moment until the next one's.
template <typename Value>
struct Dated {
  Instant since = k_min_time;
  Value value;
};

// In the order of time.
template <typename Value>
using History = std::vector<Dated<Value>>;

// The value in force; null before the first.
template <typename Value>
const Value* value_at(const History<Value>& history, Instant moment) {
  const auto after = std::ranges::upper_bound(history, moment, {}, &Dated<Value>::since);
  return after == history.begin() ? nullptr : &(after - 1)->value;
}

// The moments at which one value replaces another.
template <typename Value>
std::vector<Instant> change_times(const History<Value>& history) {
  std::vector<Instant> times;
  for (size_t index = 1; index < history.size(); ++index) {
    times.push_back(history[index].since);
  }
  return times;
}

} // namespace tresor
