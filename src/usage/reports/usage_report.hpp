#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

struct UsageRequest {
  Selection selection;
  std::vector<std::string> by;
  std::vector<std::string> tres;   // The resources that a table shows. JSON always has the usual ones.
  bool as_tree = false;            // Every account, with all below it.
  std::optional<int64_t> level;    // Accounts count as their ancestor at this level.
  std::optional<std::string> sort; // jobs or a resource, the largest first.
  std::optional<int64_t> limit;
  std::optional<int64_t> top; // Groups beyond the largest so many are summed into one.
};

void report_usage(const Site& site, const UsageRequest& request, TableSink& table);

} // namespace tresor::usage
