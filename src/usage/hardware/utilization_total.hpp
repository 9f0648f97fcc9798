#pragma once

#include "base/table.hpp"

namespace tresor::usage {

// The last line of `utilization`, for rows of one resource that do not overlap.
class UtilizationTotal {
public:
  explicit UtilizationTotal(std::vector<Column> columns) : m_columns(std::move(columns)) {}

  void add(const Row& row);

  // Empty if no row was added. A job can be in several rows of a cluster, so jobs add up only if `is_by_cluster`.
  Row row(bool is_by_cluster) const;

private:
  size_t index_of(std::string_view key) const;

  std::vector<Column> m_columns;
  Row m_sums;
};

} // namespace tresor::usage
