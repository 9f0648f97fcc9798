// A field whose column a scan did not load is empty, so code that forgot to ask for it would quietly count 0. With
// TRESOR_POISON_COLUMNS set, as in the tests, such a field holds an absurd value instead, which spoils any answer that
// depends on it.
#pragma once

#include "model/fields.hpp"

#include <cstdlib>

namespace tresor::store {

// The record into which a scan of these columns reads.
template <typename Record>
Record blank_record(const std::vector<model::ColumnOf<Record>>& loaded) {
  static const bool poisons = std::getenv("TRESOR_POISON_COLUMNS") != nullptr;
  const auto is_loaded = [&](const model::Field<Record>& field) {
    return std::ranges::contains(loaded, model::ColumnOf<Record>(field));
  };
  // A writer loads all but the derived fields, and needs those empty.
  const auto is_loaded_or_derived = [&](const model::Field<Record>& field) {
    return field.role == model::FieldRole::derived || is_loaded(field);
  };
  Record record;
  if (!poisons || std::ranges::all_of(model::fields_of<Record>(), is_loaded_or_derived)) {
    return record;
  }
  for (const model::Field<Record>& field : model::fields_of<Record>()) {
    if (is_loaded(field)) {
      continue;
    }
    if (field.number) {
      record.*field.number = 6'666'666'666;
    } else {
      record.*field.text = "<column not loaded>";
    }
  }
  return record;
}

} // namespace tresor::store
