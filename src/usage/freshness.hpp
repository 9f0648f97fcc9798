#pragma once

#include "usage/selection.hpp"

namespace tresor {

// Whether the cluster's data is older than the setting stale_after_minutes, which is 120 by default.
bool is_stale(const Site& site, const Cluster& cluster);

// A sentence, if the window reaches past the end of stale data.
std::optional<std::string> freshness_warning(const Site& site, const Cluster& cluster, Window window);

} // namespace tresor
