#include "sources/slurmdbd/rows.hpp"

#include "base/text.hpp"
#include "sources/printed_time.hpp"

#include <charconv>
#include <cmath>

namespace tresor::sources::slurmdbd {

Column find_column(const ColumnNames& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? Column(found - names.begin()) : std::nullopt;
}

Rows::Rows(std::string table, ColumnNames names)
    : m_table(std::move(table)), m_names(std::move(names)), m_cells(m_names.size()) {}

Column Rows::column(std::string_view name, std::string_view older) const {
  const Column found = find_column(m_names, name);
  return found || older.empty() ? found : find_column(m_names, older);
}

Name Rows::name(Column column) const {
  return column ? Name(m_cells[*column].value_or("")) : std::nullopt;
}

int64_t Rows::whole_number(size_t column) const {
  const std::string_view cell = *m_cells[column];
  // A first sync reads hundreds of millions of short numbers, which cannot overflow.
  uint64_t number = 0;
  bool is_short_number = !cell.empty() && cell.size() <= std::numeric_limits<uint64_t>::digits10;
  for (const char letter : cell) {
    const auto digit = static_cast<uint8_t>(letter - '0');
    is_short_number &= digit <= 9;
    number = (10 * number) + digit;
  }
  if (is_short_number || parse_unsigned(cell)) {
    return static_cast<int64_t>(number);
  }
  if (const auto negative = parse_int(cell)) {
    return *negative;
  }
  refuse(column, "a whole number");
}

std::optional<double> Rows::real(Column column) const {
  const Text cell = text(column);
  if (!cell) {
    return std::nullopt;
  }
  double value = 0;
  const auto [end, fault] = std::from_chars(cell->begin(), cell->end(), value);
  if (fault != std::errc() || end != cell->end() || !std::isfinite(value)) {
    refuse(*column, "a number");
  }
  return value;
}

Int Rows::time(Column column) const {
  if (!column) {
    return std::nullopt;
  }
  const int64_t value = number(column).value_or(0);
  // The columns are unsigned, so a negative value is a huge one.
  return value < 0 ? k_latest_printable_time : std::min(value, k_latest_printable_time);
}

void Rows::refuse(size_t column, std::string_view expected) const {
  throw BadRow("{} is {}, which is not {}", m_names[column], in_quotes(*m_cells[column]), expected);
}

void Rows::reject(RecordSink& sink, const BadRow& fault) const {
  std::string row = m_table;
  for (const Text& cell : m_cells) {
    row.append("\t").append(cell ? printable(*cell) : "NULL");
  }
  sink.bad_row(m_line, row, fmt::format("in {}, {}", printable(m_table), fault.what()));
}

void Rows::for_each(RecordSink& sink, const std::function<void()>& on_row) {
  while (next()) {
    try {
      on_row();
    } catch (const BadRow& fault) {
      reject(sink, fault);
    }
  }
}

} // namespace tresor::sources::slurmdbd
