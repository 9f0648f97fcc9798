#pragma once

#include "usage/selection.hpp"

namespace tresor {

// Whether data has reached the age in the setting stale_after_minutes, which is 120 by default.
bool is_stale(const Settings& settings, int64_t age_seconds);

// The same of the cluster's jobs, if it has any.
bool is_stale(const Site& site, const Cluster& cluster);

// A sentence, if the window reaches past the end of stale data.
std::optional<std::string> freshness_warning(const Site& site, const Cluster& cluster, Window window);

} // namespace tresor
