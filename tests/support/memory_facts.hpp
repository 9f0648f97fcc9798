#pragma once

#include "model/fact.hpp"

#include <map>

namespace tresor::test {

// Facts without a store. A fact replaces the one with its key.
class MemoryFacts : public model::WritableFacts {
private:
  using Cells = std::vector<std::pair<Int, Name>>;

  static Cells cells_of(const model::FactFields& fields, bool only_keys) {
    Cells cells;
    for (const model::FactField& field : fields.fields()) {
      if (field.is_key || !only_keys) {
        cells.emplace_back(field.number != nullptr ? *field.number : Int(),
                           field.text != nullptr ? *field.text : Name());
      }
    }
    return cells;
  }

  void read(const model::FactFields& fields, const std::function<void()>& on_fact) const override {
    for (const auto& [key, cells] : m_tables[fields.table()]) {
      auto cell = cells.begin();
      for (const model::FactField& field : fields.fields()) {
        if (field.number != nullptr) {
          *field.number = cell->first;
        } else {
          *field.text = cell->second;
        }
        ++cell;
      }
      on_fact();
    }
  }

  void write(const model::FactFields& fields, int64_t /*as_of*/) override {
    m_tables[fields.table()][cells_of(fields, true)] = cells_of(fields, false);
  }
  void remove(const model::FactFields& fields) override { m_tables[fields.table()].erase(cells_of(fields, true)); }

  mutable std::map<std::string_view, std::map<Cells, Cells>> m_tables;
};

} // namespace tresor::test
