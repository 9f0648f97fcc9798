#pragma once

#include "base/arena.hpp"
#include "model/fields.hpp"
#include "parquet/values.hpp"
#include "store/db/stored_text.hpp"

namespace tresor::store {

// Fills the fields of records from the columns of one batch.
template <typename Record>
class RecordFiller {
public:
  template <typename ValuesOf>
  void bind(const std::vector<model::ColumnOf<Record>>& columns, const ValuesOf& values_of) {
    m_numbers.clear();
    m_texts.clear();
    for (const model::ColumnOf<Record>& column : columns) {
      if (column->number) {
        m_numbers.emplace_back(column->number, &values_of(column));
      } else {
        m_texts.emplace_back(column->text, &values_of(column));
      }
    }
  }

  // Text that the batch does not hold as it is goes into the arena; with `keep_text`, all text does.
  void fill(size_t row, Record& record, Arena& arena, bool keep_text = false) const {
    // Copying a whole optional that was just built stalls the processor, so the parts are assigned.
    for (const auto& [member, values] : m_numbers) {
      values->is_set(row) ? static_cast<void>((record.*member).emplace(values->numbers[row]))
                          : (record.*member).reset();
    }
    for (const auto& [member, values] : m_texts) {
      if (!values->is_set(row)) {
        (record.*member).reset();
      } else if (const std::string_view text = values->texts[values->codes[row]];
                 !values->is_ascii && may_hold_escapes(text)) {
        (record.*member).emplace(arena.keep(unescape_stray_bytes(text)));
      } else {
        (record.*member).emplace(keep_text ? arena.keep(text) : text);
      }
    }
  }

private:
  std::vector<std::pair<Int Record::*, const parquet::Values*>> m_numbers;
  std::vector<std::pair<Text Record::*, const parquet::Values*>> m_texts;
};

} // namespace tresor::store
