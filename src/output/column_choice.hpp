#pragma once

#include "base/table.hpp"

namespace tresor::output {

// Passes on only the columns named by --columns, in that order. With no keys it passes on all of them unchanged.
class ColumnChoice : public TableSink {
public:
  ColumnChoice(std::vector<std::string> keys, TableSink& table) : m_keys(std::move(keys)), m_table(table) {}

  // Throws CallError for a key that the report does not have.
  void columns(std::span<const Column> columns) override;
  void row(std::span<const Value> values) override { m_table.row(chosen(values)); }
  void totals(std::span<const Value> values) override { m_table.totals(chosen(values)); }
  void note(std::string_view text) override { m_table.note(text); }

private:
  std::span<const Value> chosen(std::span<const Value> values);

  std::vector<std::string> m_keys;
  TableSink& m_table;
  std::vector<size_t> m_indexes;
  Row m_row;
};

} // namespace tresor::output
