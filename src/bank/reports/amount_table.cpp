#include "bank/reports/amount_table.hpp"

namespace tresor::bank {

AmountTable::AmountTable(TableSink& table, bool has_priced_rows, std::vector<Column> before,
                         const std::vector<Heading>& amounts, const std::vector<Column>& after)
    : m_table(table), m_has_priced_rows(has_priced_rows) {
  std::vector<Column> columns = std::move(before);
  columns.push_back({.key = "resource", .heading = "Resource"});
  columns.push_back({.key = "unit", .heading = "Unit", .json_only = !has_priced_rows});
  for (const Heading& amount : amounts) {
    columns.push_back({.key = amount.key + "_seconds",
                       .heading = amount.text,
                       .type = ColumnType::usage,
                       .json_only = amount.json_only || has_priced_rows});
    if (has_priced_rows) {
      columns.push_back({.key = amount.key + "_hundredths",
                         .heading = amount.text,
                         .type = ColumnType::hundredths,
                         .json_only = amount.json_only});
    }
  }
  columns.append_range(after);
  table.columns(columns);
}

void AmountTable::row(Row before, std::string_view resource, const std::vector<Amount>& amounts, const Row& after) {
  Row values = std::move(before);
  values.emplace_back(std::string(resource));
  values.emplace_back(std::string(unit_name(resource)));
  for (const Amount amount : amounts) {
    values.emplace_back(seconds_of(amount));
    if (m_has_priced_rows) {
      values.emplace_back(hundredths_of(amount));
    }
  }
  values.append_range(after);
  m_table.row(values);
}

Column incomplete_column() {
  return {.key = "incomplete_jobs", .heading = "Incomplete", .type = ColumnType::count, .json_only = true};
}

Column suspect_column() {
  return {.key = "suspect_jobs", .heading = "Suspect", .type = ColumnType::count, .json_only = true};
}

Column covered_column() {
  return {.key = "covered", .heading = "Covered", .type = ColumnType::boolean, .json_only = true};
}

void add_notes(std::span<const std::string> notes, TableSink& table) {
  for (const std::string& note : notes) {
    table.note(note);
  }
}

} // namespace tresor::bank
