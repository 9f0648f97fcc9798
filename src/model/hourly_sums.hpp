#pragma once

#include "base/time.hpp"

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace tresor::model {

// Hours of a clock that may differ from UTC by a part of an hour, numbered from 1970.
class HourGrid {
public:
  explicit HourGrid(Instant start_of_any_hour) : m_offset(((start_of_any_hour % k_hour) + k_hour) % k_hour) {}

  int64_t offset() const { return m_offset; }
  int64_t number(Instant moment) const {
    const int64_t shifted = moment - m_offset;
    return (shifted / k_hour) - (shifted % k_hour < 0 ? 1 : 0);
  }
  Instant start(int64_t number) const { return (number * k_hour) + m_offset; }

  // The whole hours that share time with the span.
  Window around(Window span) const {
    return {start(number(span.from)), span.to == k_max_time ? k_max_time : start(number(span.to - 1) + 1)};
  }

private:
  int64_t m_offset;
};

// How a sum of counts changes during one hour.
struct RateChange {
  int64_t rate = 0;
  int64_t not_yet = 0; // Each change times the part of the hour before it.
};

// Named series of counts × seconds for each hour. A span costs the same however long it is, because only its ends are
// noted.
class HourlySums {
public:
  struct Count {
    size_t series;
    int64_t count;
  };

  explicit HourlySums(HourGrid grid) : m_grid(grid) {}

  // The number of a new series. The name begins with a letter and is one line.
  size_t add_series(std::string name);
  void add(Window span, std::span<const Count> counts);

  std::string text() const;

private:
  void change_rates(Instant moment, std::span<const Count> counts, int64_t sign);

  HourGrid m_grid;
  std::vector<std::string> m_names;
  std::unordered_map<int64_t, std::vector<RateChange>> m_changes; // By hour, then by series.
};

// Adds up the texts of several HourlySums over a window of whole hours.
class HourlyTotals {
public:
  struct Hour {
    int64_t sum = 0;
    int64_t count_at_end = 0;
  };

  explicit HourlyTotals(Window hours) : m_window(hours) {}

  void add(std::string_view text);

  // One for each hour of the window.
  std::vector<Hour> series(std::string_view name) const;

private:
  Window m_window;
  std::map<std::string, std::vector<RateChange>, std::less<>> m_changes;
};

} // namespace tresor::model
