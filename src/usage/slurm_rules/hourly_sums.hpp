#pragma once

#include "base/time.hpp"

#include <span>
#include <vector>

namespace tresor::slurm_rules {

// Counts × seconds for each hour of a window. A span costs the same however long it is, because only its ends are
// noted.
class HourlySums {
public:
  HourlySums(Window hours, size_t width)
      : m_window(hours), m_width(width), m_changes((static_cast<size_t>(hours.seconds() / k_hour) + 1) * width) {}

  void add(Window span, std::span<const int64_t> counts) {
    span = span.clipped_to(m_window);
    if (span.from < span.to) {
      change_rate(span.from, counts, 1);
      change_rate(span.to, counts, -1);
    }
  }

  // Calls `visit(hour, index of the count, sum)`.
  template <typename Visit>
  void sweep(Visit visit) const {
    std::vector<int64_t> rates(m_width);
    for (size_t hour = 0; (hour + 1) * m_width < m_changes.size(); ++hour) {
      for (size_t i = 0; i < m_width; ++i) {
        const Change& change = m_changes[(hour * m_width) + i];
        rates[i] += change.rate;
        visit(hour, i, (rates[i] * k_hour) - change.not_yet);
      }
    }
  }

private:
  struct Change {
    int64_t rate = 0;
    int64_t not_yet = 0; // The change times the part of the hour before it.
  };

  void change_rate(Instant moment, std::span<const int64_t> counts, int64_t sign) {
    const int64_t offset = moment - m_window.from;
    Change* changes = &m_changes[static_cast<size_t>(offset / k_hour) * m_width];
    for (size_t i = 0; i < counts.size(); ++i) {
      changes[i].rate += sign * counts[i];
      changes[i].not_yet += sign * counts[i] * (offset % k_hour);
    }
  }

  Window m_window;
  size_t m_width;
  std::vector<Change> m_changes;
};

} // namespace tresor::slurm_rules
