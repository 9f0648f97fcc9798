#include "sources/sacct_text/clock_change.hpp"

#include <tuple>
#include <vector>

namespace tresor::sources::sacct_text {
namespace {

int64_t length_of(const Moments& moments) {
  return moments[k_start] != 0 && moments[k_end] != 0 ? moments[k_end] - moments[k_start] : 0;
}

int count_contradictions(const Moments& moments, const Durations& durations) {
  int count = 0;
  for (size_t later = 0; later < moments.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      count += moments[later] != 0 && moments[later] < moments[earlier] ? 2 : 0;
    }
  }
  if (durations.elapsed && moments[k_start] != 0 && moments[k_end] != 0) {
    // A suspension that the row does not show can make the span longer, never shorter.
    const int64_t surplus = length_of(moments) - *durations.elapsed - durations.suspended.value_or(0);
    if (surplus != 0) {
      count += surplus > 0 ? 2 : 3;
    }
  }
  if (durations.wait && moments[k_eligible] != 0 && moments[k_start] != 0) {
    count += moments[k_start] - moments[k_eligible] == *durations.wait ? 0 : 1;
  }
  return count;
}

} // namespace

Resolution resolve(const MomentReadings& readings, const Durations& durations) {
  const auto choose = [&](unsigned later_ones) {
    Moments moments{};
    for (size_t i = 0; i < moments.size(); ++i) {
      moments[i] = (later_ones >> i & 1U) != 0 ? readings[i].later : readings[i].earlier;
    }
    return moments;
  };
  constexpr unsigned k_choices = 1U << k_moment_count;
  Resolution resolution{choose(0)};
  if (resolution.moments == choose(k_choices - 1)) {
    return resolution;
  }
  const auto rank = [&](const Moments& moments) {
    return std::tuple(count_contradictions(moments, durations), std::abs(length_of(moments)), -moments[k_start],
                      -moments[k_end], -moments[k_eligible], -moments[k_submit]);
  };
  for (unsigned choice = 1; choice < k_choices; ++choice) {
    resolution.moments = std::ranges::min(resolution.moments, choose(choice), {}, rank);
  }
  for (unsigned choice = 0; choice < k_choices; ++choice) {
    const Moments rival = choose(choice);
    if (count_contradictions(rival, durations) > count_contradictions(resolution.moments, durations)) {
      continue;
    }
    for (size_t i = 0; i < rival.size(); ++i) {
      resolution.others[i] = rival[i] != resolution.moments[i] ? rival[i] : resolution.others[i];
    }
    resolution.length_is_in_doubt |= !durations.elapsed && length_of(rival) != length_of(resolution.moments);
  }
  return resolution;
}

} // namespace tresor::sources::sacct_text
