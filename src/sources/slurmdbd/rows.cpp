#include "sources/slurmdbd/rows.hpp"

#include "base/text.hpp"
#include "sources/printed_time.hpp"

#include <charconv>
#include <cmath>

namespace tresor::sources::slurmdbd {
namespace {

bool is_sentinel(int64_t number) {
  return number == k_unset || number == k_infinite || number == k_unset_64 || number == k_infinite_64;
}

} // namespace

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

Int Rows::bits(Column column) const {
  const Text cell = text(column);
  if (!cell) {
    return std::nullopt;
  }
  if (const auto value = parse_unsigned(*cell)) {
    return static_cast<int64_t>(*value);
  }
  if (const auto value = parse_int(*cell)) {
    return value;
  }
  refuse(*column, "a whole number");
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

Int Rows::number(Column column) const {
  const Int value = bits(column);
  return value && is_sentinel(*value) ? std::nullopt : value;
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
