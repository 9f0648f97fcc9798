#pragma once

#include "usage/query/totals.hpp"

namespace tresor::usage {

// The name of the row that sums the groups beyond the largest.
constexpr std::string_view k_other_groups = "(others)";

// Keeps the `count` groups with the largest size over all their rows, and sums the rest into one. A group is a value
// of the key at `group_index`. The largest comes first, and its rows keep the order of their keys.
std::vector<std::pair<Row, Totals>> top_groups(const std::vector<std::pair<Row, Totals>>& rows, size_t group_index,
                                               int64_t count, const std::function<Value(const Totals&)>& size_of,
                                               const Grouping::Keys& keys);

// The index of the grouping's one column that is no unit of time. Throws CallError if there is not exactly one.
size_t sole_dimension_index(const Grouping& grouping);

} // namespace tresor::usage
