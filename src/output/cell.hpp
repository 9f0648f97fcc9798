#pragma once

#include "base/table.hpp"

namespace tresor {

// A whole number divided by another, exactly rounded (halves away from zero) to so many decimals.
std::string format_quotient(int64_t dividend, int64_t divisor, int decimals, bool with_separators);

// The same as cell_text(), for where digits are not grouped.
std::string plain_cell_text(const Value& value, ColumnType type, int64_t unit_seconds);

std::string_view unit_name(int64_t unit_seconds);

} // namespace tresor
