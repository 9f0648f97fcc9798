#include "base/table.hpp"

#include <algorithm>

namespace tresor {

const Value& Table::at(size_t row, std::string_view key) const {
  const auto column = std::ranges::find(m_columns, key, &Column::key);
  return m_rows.at(row).at(static_cast<size_t>(column - m_columns.begin()));
}

} // namespace tresor
