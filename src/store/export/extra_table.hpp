// A table that a higher layer adds to tresor sql and tresor export.
#pragma once

#include "base/table.hpp"
#include "model/fields.hpp"

#include <functional>

namespace tresor::store {

// Its columns hold text, whole numbers or times. It is made only if it is needed.
struct ExtraTable {
  std::string name;
  std::function<Table()> make;

  // The columns that can name a person, each with the field of jobs whose pseudonyms it gets.
  std::vector<std::pair<std::string, model::JobColumn>> name_columns;
};

} // namespace tresor::store
