#include "usage/hardware/durations.hpp"

#include <algorithm>

namespace tresor::usage {

void Durations::add(int64_t seconds) {
  ++m_count;
  m_total += seconds;
  if (seconds < std::ssize(m_counts)) {
    ++m_counts[static_cast<size_t>(seconds)];
    return;
  }
  m_others.push_back(seconds);
  // The counts never take more memory than the durations that they could replace.
  if (m_others.size() > std::max<size_t>(m_counts.size(), 1024)) {
    m_counts.resize(2 * m_others.size());
    std::erase_if(m_others, [&](int64_t other) {
      return other < std::ssize(m_counts) && ++m_counts[static_cast<size_t>(other)] > 0;
    });
  }
}

int64_t Durations::percentile(int64_t percent) {
  int64_t rank = ((m_count * percent) + 99) / 100;
  for (size_t seconds = 0; seconds < m_counts.size(); ++seconds) {
    rank -= m_counts[seconds];
    if (rank <= 0) {
      return static_cast<int64_t>(seconds);
    }
  }
  const auto place = m_others.begin() + rank - 1;
  std::ranges::nth_element(m_others, place);
  return *place;
}

} // namespace tresor::usage
