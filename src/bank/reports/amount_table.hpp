#pragma once

#include "bank/ledger/amount.hpp"
#include "base/table.hpp"

namespace tresor::bank {

// Writes a report whose rows hold amounts of any resource. JSON has each as KEY_seconds. Service units and money are
// not hours, so a report that has them also has KEY_hundredths, which tables show beside the unit.
class AmountTable {
public:
  struct Heading {
    std::string key;
    std::string text;
    bool json_only = false;
  };

  // The columns come in the order of the arguments, with the resource before the amounts.
  AmountTable(TableSink& table, bool has_priced_rows, std::vector<Column> before, const std::vector<Heading>& amounts,
              const std::vector<Column>& after);

  void row(Row before, std::string_view resource, const std::vector<Amount>& amounts, const Row& after);

private:
  TableSink& m_table;
  bool m_has_priced_rows;
};

// Columns that tell programs how far a row's figures can be trusted.
Column incomplete_column();
Column suspect_column();
Column covered_column();

void add_notes(std::span<const std::string> notes, TableSink& table);

} // namespace tresor::bank
