#include "usage/hardware/utilization_total.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// An unknown allocation leaves a lower bound. Any other unknown part makes its sum unknown.
Value sum_of_cells(const Column& column, const Value& left, const Value& right) {
  if (column.is_unit) {
    return left;
  }
  if (column.type == ColumnType::boolean) {
    return left == Value(true) && right == Value(true);
  }
  if (std::holds_alternative<int64_t>(left) && std::holds_alternative<int64_t>(right)) {
    return std::get<int64_t>(left) + std::get<int64_t>(right);
  }
  const Value& known = left == Value() ? right : left;
  const bool is_allocation = column.key == "allocated_seconds" || column.key == "selected_seconds";
  return is_allocation ? known : Value();
}

} // namespace

size_t UtilizationTotal::index_of(std::string_view key) const {
  return static_cast<size_t>(std::ranges::find(m_columns, key, &Column::key) - m_columns.begin());
}

void UtilizationTotal::add(const Row& row) {
  if (m_sums.empty()) {
    m_sums = row;
    return;
  }
  for (size_t index = 0; index < row.size(); ++index) {
    m_sums[index] = sum_of_cells(m_columns[index], m_sums[index], row[index]);
  }
}

Row UtilizationTotal::row(bool is_by_cluster) const {
  if (m_sums.empty()) {
    return {};
  }
  Row total = m_sums;
  const size_t capacity_index = index_of("capacity_seconds");
  std::fill_n(total.begin(), capacity_index, Value());
  const int64_t capacity = std::get<int64_t>(total[capacity_index]);
  const bool lacks_jobs = total[index_of("unknown_jobs")] != Value(int64_t{0});
  for (const auto& [part, share] :
       {std::pair("allocated_seconds", "utilization"), std::pair("selected_seconds", "selected_utilization")}) {
    Value& cell = total[index_of(part)];
    cell = lacks_jobs && cell == Value(int64_t{0}) ? Value() : cell;
    const auto* seconds = std::get_if<int64_t>(&cell);
    const bool has_share = seconds != nullptr && capacity > 0;
    total[index_of(share)] = has_share ? Value(static_cast<double>(*seconds) / static_cast<double>(capacity)) : Value();
  }
  if (lacks_jobs && !is_by_cluster) {
    total[index_of("unknown_jobs")] = Value();
  }
  return total;
}

} // namespace tresor::usage
