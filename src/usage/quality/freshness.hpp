#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

// Whether data has reached the age in the setting stale_after_minutes, which is 120 by default.
bool is_stale(const Settings& settings, int64_t age_seconds);

// Whether the cluster's jobs are stale. A cluster without jobs is not.
bool is_stale(const Site& site, const store::Cluster& cluster);

// Returns a warning if the data is stale and the window reaches past its end.
std::optional<std::string> freshness_warning(const Site& site, const store::Cluster& cluster, Window window);

} // namespace tresor::usage
