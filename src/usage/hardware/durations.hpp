#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tresor::usage {

// Many durations in seconds, none negative, with their exact percentiles. Once there are enough, the shorter ones are
// only counted, so memory stops growing with their number.
class Durations {
public:
  void add(int64_t seconds);

  int64_t count() const { return m_count; }
  int64_t total() const { return m_total; }

  // The shortest duration that `percent` of all did not exceed. There must be at least one duration.
  int64_t percentile(int64_t percent);

private:
  int64_t m_count = 0;
  int64_t m_total = 0;
  std::vector<uint32_t> m_counts; // By duration.
  std::vector<int64_t> m_others;
};

} // namespace tresor::usage
