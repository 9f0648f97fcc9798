#pragma once

#include "usage/selection.hpp"

namespace tresor {

// Selects jobs by DIMENSION=VALUE, for any dimension of --by. Entries with the same dimension are alternatives. A job
// that falls under several values is selected whole by any of them. Throws CallError for a malformed entry.
Condition where_condition(const Site& site, const Cluster& cluster, const std::vector<std::string>& entries,
                          Window window);

} // namespace tresor
