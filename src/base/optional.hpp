// Values that a source may lack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tresor {

using Int = std::optional<int64_t>;
using Text = std::optional<std::string_view>; // Borrowed.
using Name = std::optional<std::string>;

// The first of the values that is not empty.
template <typename Value, typename... Rest>
constexpr std::optional<Value> first_known(const std::optional<Value>& value, const Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    if (!value) {
      return first_known<Value>(rest...);
    }
  }
  return value;
}

// Whether both are known, and not the same.
template <typename Value>
constexpr bool differ(const std::optional<Value>& left, const std::optional<Value>& right) {
  return left && right && left != right;
}

// Empty also for 0, which stands for "not yet".
constexpr Int known_time(const Int& time) {
  return time == 0 ? Int() : time;
}

} // namespace tresor
