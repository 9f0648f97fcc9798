#pragma once

#include "model/plausibility.hpp"

#include <algorithm>

namespace tresor::sources {

// The latest of the times in a source, for RecordSink::attest(). A time past the clock is left out, so that one wrong
// row does not hide what the others show.
class LatestTime {
public:
  void add(const Int& time) {
    if (time && *time <= m_latest_possible) {
      m_latest = std::max(m_latest, *time);
    }
  }

  // 0 if there is none.
  Instant value() const { return m_latest; }

private:
  Instant m_latest_possible = now() + model::k_future_tolerance;
  Instant m_latest = 0;
};

} // namespace tresor::sources
