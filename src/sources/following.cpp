#include "sources/following.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <fmt/ranges.h>

namespace tresor::sources {

std::vector<std::string> SyncContext::choose_from(const std::vector<std::string>& existing) const {
  for (const std::string& cluster : clusters) {
    if (!std::ranges::contains(existing, lower(cluster))) {
      throw CallError("slurmdbd has no cluster {}; it has {}", in_quotes(cluster),
                      printable(fmt::format("{}", fmt::join(existing, ", "))));
    }
  }
  std::vector<std::string> chosen = existing;
  std::erase_if(chosen, [&](const std::string& name) {
    return !clusters.empty() && !std::ranges::contains(clusters, name, lower);
  });
  return chosen;
}

// slurmdbd makes its totals every hour, so a live database is never silent for two. An empty one shows nothing.
Instant SyncContext::time_taken(Instant last_sign_of_life) const {
  return last_sign_of_life == 0 ? clock : std::min(clock, last_sign_of_life + 2 * k_hour);
}

} // namespace tresor::sources
