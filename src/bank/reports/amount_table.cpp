#include "bank/reports/amount_table.hpp"

namespace tresor::bank {

AmountTable::AmountTable(TableSink& table, bool has_priced_rows, std::vector<Column> before,
                         const std::vector<Heading>& amounts, const std::vector<Column>& after)
    : m_table(table), m_has_priced_rows(has_priced_rows) {
  std::vector<Column> columns = std::move(before);
  columns.push_back({"resource", "Resource"});
  columns.push_back({"unit", "Unit", ColumnType::text, !has_priced_rows});
  for (const Heading& amount : amounts) {
    columns.push_back({amount.key + "_seconds", amount.text, ColumnType::usage, amount.json_only || has_priced_rows});
    if (has_priced_rows) {
      columns.push_back({amount.key + "_hundredths", amount.text, ColumnType::hundredths, amount.json_only});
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

} // namespace tresor::bank
