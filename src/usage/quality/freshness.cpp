#include "usage/quality/freshness.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

namespace tresor::usage {

bool is_stale(const Settings& settings, int64_t age_seconds) {
  constexpr int64_t k_default_minutes = 120;
  return age_seconds / k_minute >= settings.number("stale_after_minutes").value_or(k_default_minutes);
}

bool is_stale(const Site& site, const store::Cluster& cluster) {
  return cluster.as_of != 0 && is_stale(site.settings, now() - cluster.as_of);
}

std::optional<std::string> freshness_warning(const Site& site, const store::Cluster& cluster, Window window) {
  if (window.to <= cluster.as_of || !is_stale(site, cluster)) {
    return std::nullopt;
  }
  // An imported history without unfinished jobs needs no warning in a report without a window.
  if (cluster.last_sync == 0 && window.is_everything() && site.snapshot.contents(cluster).unfinished_jobs == 0) {
    return std::nullopt;
  }
  return fmt::format("The data of {} {} at {}, {} ago; nothing later is counted.", printable(cluster.name),
                     cluster.last_sync != 0 ? "is stale: it ends" : "ends", cluster.zone().local_iso(cluster.as_of),
                     rough_duration(now() - cluster.as_of));
}

} // namespace tresor::usage
