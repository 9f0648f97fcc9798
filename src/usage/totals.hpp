// Usage summed by a grouping.
#pragma once

#include "usage/grouping.hpp"

namespace tresor {

struct Totals {
  Usage usage;
  JobCounts jobs;
  std::vector<int64_t> other_seconds; // For each of the other TRES asked for.

  void add(const Totals& other);
};

struct GroupedTotals {
  std::vector<std::pair<Row, Totals>> rows; // In the order of their keys.

  // Here a job counts once, though it may be in several rows.
  Totals whole;
};

GroupedTotals sum_usage(const Site& site, const std::vector<Scope>& scopes, const Grouping& grouping,
                        const std::vector<std::string>& other_tres = {});

} // namespace tresor
