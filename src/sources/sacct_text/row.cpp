#include "sources/sacct_text/row.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "slurm/out_of_range.hpp"
#include "sources/sacct_text/placement.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::sources::sacct_text {
namespace {

constexpr size_t k_not_found = std::string_view::npos;

// A row with more malformed cells than this is out of step with the header.
constexpr size_t k_most_misfits = 2;

constexpr size_t k_remembered_cells = 512;
constexpr size_t k_longest_remembered = 512;

bool is_wordy(CellType type) {
  return type == CellType::text || type == CellType::word || type == CellType::list;
}

} // namespace

void split_at(std::string_view text, std::string_view delimiter, std::vector<std::string_view>& pieces) {
  constexpr size_t k_most_pieces = 2 * k_most_stray_delimiters;
  pieces.clear();
  const auto find = [&] { return delimiter.size() == 1 ? text.find(delimiter.front()) : text.find(delimiter); };
  for (size_t end = find(); end != k_not_found && pieces.size() < k_most_pieces; end = find()) {
    pieces.emplace_back(text.data(), end);
    text.remove_prefix(end + delimiter.size());
  }
  pieces.push_back(text);
}

Row::Row(const Layout& layout)
    : m_layout(layout), m_cells(layout.columns.size() + 1), m_scratch(layout.columns.size()),
      m_remembered(layout.columns.size()) {
  m_place_of_role.fill(layout.columns.size());
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    m_place_of_role[static_cast<size_t>(layout.columns[i].role)] = i;
  }
}

const Cell& Row::cell(Role role) const {
  return m_cells[m_place_of_role[static_cast<size_t>(role)]];
}

bool Row::is_surely_a_job() const {
  const Cell& id = cell(Role::raw_job_id).is_set() ? cell(Role::raw_job_id) : cell(Role::job_id);
  return id.is_set() && (!id.text.contains('.') || id.text.ends_with(']'));
}

bool Row::read(std::string_view text) {
  m_was_placed = false;
  m_guessed = nullptr;
  m_in_doubt = nullptr;
  if (m_layout.is_fixed_width()) {
    return split_fixed(text) && parse_pieces();
  }
  const size_t columns = m_layout.columns.size();
  if (m_layout.has_quoting && text.contains('"') && split_quoted(text)) {
    return parse_pieces();
  }
  split_at(text, m_layout.delimiter, m_pieces);
  if (m_pieces.size() <= columns) {
    return m_pieces.size() == columns && parse_pieces();
  }
  // Some programs keep sacct's delimiter, and quote only the cells that hold it.
  if (!m_layout.has_quoting && text.contains('"')) {
    if (split_quoted(text) && parse_pieces()) {
      return true;
    }
    split_at(text, m_layout.delimiter, m_pieces);
  }
  return place_strays() && parse_pieces();
}

// A number that is too long for its column pushes the rest of the line to the right.
bool Row::split_fixed(std::string_view text) {
  m_pieces.clear();
  for (const Column& column : m_layout.columns) {
    const size_t width = std::min(column.width, text.size());
    const size_t end = std::min(text.find(' ', width), text.size());
    const bool overflows = end > width;
    if (overflows && (is_wordy(column.type) || text.front() == ' ')) {
      return false;
    }
    m_pieces.push_back(trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return trim(text).empty();
}

bool Row::split_quoted(std::string_view text) {
  const size_t columns = m_layout.columns.size();
  return m_splitter.split(text, m_layout.delimiter, m_layout.has_padding, columns, m_pieces) &&
         m_pieces.size() == columns;
}

bool Row::place_strays() {
  if (m_pieces.size() > m_layout.columns.size() + k_most_stray_delimiters) {
    return false;
  }
  const Placement placement = place(m_layout, m_pieces);
  m_guessed = placement.guessed;
  m_in_doubt = placement.in_doubt;
  m_was_placed = !placement.cells.empty() && m_in_doubt == nullptr;
  if (m_was_placed) {
    m_pieces = placement.cells;
  }
  return m_was_placed;
}

Cell& Row::parse_piece(size_t column, std::string_view piece) {
  const CellType type = m_layout.columns[column].type;
  Cell& cell = m_cells[column];
  if ((type == CellType::tres || type == CellType::memory) && piece.size() <= k_longest_remembered) {
    return cell = remembered_cell(column, piece);
  }
  // Submit and Eligible are often the same.
  if (type == CellType::time && column > 0 && m_layout.columns[column - 1].type == type &&
      m_pieces[column] == m_pieces[column - 1]) {
    return cell = m_cells[column - 1];
  }
  return *new (&cell) Cell(parse_cell(type, piece, m_scratch[column])); // Copying a new cell stalls the processor.
}

// Allocations take the longest to parse, and a cluster has few different ones.
const Cell& Row::remembered_cell(size_t column, std::string_view piece) {
  std::vector<RememberedCell>& cells = m_remembered[column];
  cells.resize(k_remembered_cells);
  RememberedCell& known = cells[TextHash()(piece) % k_remembered_cells];
  if (known.printed != piece) {
    known.printed = piece;
    known.cell = parse_cell(m_layout.columns[column].type, known.printed, known.stored);
  }
  return known.cell;
}

bool Row::parse_pieces() {
  using enum Cell::Status;
  size_t misfits = 0;
  m_has_flaws = false;
  m_has_gaps = false;
  for (size_t i = 0; i < m_pieces.size(); ++i) {
    const Column& column = m_layout.columns[i];
    const std::string_view piece = m_layout.has_padding ? trim(m_pieces[i]) : m_pieces[i];
    Cell& cell = parse_piece(i, piece);
    if (cell.status == misfit && column.type == CellType::time) {
      cell = read_odd_seconds(trim(piece));
    }
    if (m_layout.is_fixed_width() && is_wordy(column.type) && piece.ends_with('+') &&
        m_pieces[i].size() == column.width) {
      cell.status = cut;
    }
    if (cell.status == misfit &&
        (column.is_essential || column.type == CellType::nothing || ++misfits > k_most_misfits)) {
      return false;
    }
    m_has_flaws = m_has_flaws || (cell.status != set && cell.status != empty);
    m_has_gaps = m_has_gaps || (trim(piece).empty() && (column.role == Role::state || column.role == Role::submit ||
                                                        column.role == Role::start || column.role == Role::end ||
                                                        column.name.starts_with("Elapsed")));
  }
  return cell(Role::job_id).status != empty || cell(Role::raw_job_id).status != empty;
}

// A number far from the present is a damaged time only if the row's other times are seconds since 1970. Otherwise it
// may be a spreadsheet's count of days.
Cell Row::read_odd_seconds(std::string_view piece) const {
  const std::optional<int64_t> seconds = parse_int(piece);
  if (!seconds && !slurm::is_out_of_range(piece)) {
    return {.status = Cell::Status::misfit};
  }
  std::string scratch;
  for (size_t i = 0; i < m_pieces.size(); ++i) {
    if (m_layout.columns[i].type == CellType::time && parse_int(trim(m_pieces[i])) > 0 &&
        parse_cell(CellType::time, m_pieces[i], scratch).is_set()) {
      return seconds > 0 && seconds < k_max_time ? Cell{.status = Cell::Status::set, .number = *seconds, .detail = 0}
                                                 : Cell{.status = Cell::Status::out_of_range};
    }
  }
  return {.status = Cell::Status::misfit};
}

std::string Row::problem() const {
  const size_t columns = m_layout.columns.size();
  if (m_in_doubt != nullptr) {
    return fmt::format("free text in this row holds {}, which leaves {} in doubt; export with sacct --delimiter='^|^'",
                       in_quotes(m_layout.delimiter), m_in_doubt->name);
  }
  if (m_pieces.size() > columns + k_most_stray_delimiters) {
    return fmt::format("the row has more than {} delimiters in free text", with_commas(k_most_stray_delimiters));
  }
  if (m_pieces.size() != columns && !m_layout.is_fixed_width()) {
    return fmt::format("the row has {} where {} {}", counted(static_cast<int64_t>(m_pieces.size()), "cell"),
                       m_layout.header.empty() ? "--columns has" : "the header has", columns);
  }
  std::string scratch;
  for (size_t i = 0; i < m_pieces.size(); ++i) {
    const Column& column = m_layout.columns[i];
    if (parse_cell(column.type, m_pieces[i], scratch).status == Cell::Status::misfit) {
      return fmt::format("{} is {}, which is not {}", column.name.empty() ? "the cell without a name" : column.name,
                         in_quotes(m_pieces[i]), describe(column.type));
    }
  }
  const bool has_id = cell(Role::job_id).is_set() || cell(Role::raw_job_id).is_set();
  return m_layout.is_fixed_width() && (has_id || m_pieces.size() != columns)
             ? "the row does not line up with the columns; export with sacct -P"
             : "the row has no job id";
}

bool Row::starts_like_a_row(std::string_view line) {
  const std::string_view first = trim(line.substr(0, line.find(m_layout.delimiter)));
  return first.starts_with('"') || parse_cell(m_layout.columns[0].type, first, m_scratch[0]).is_set();
}

bool Row::ends_like_a_row(std::string_view text, size_t last_cells) {
  split_at(text, m_layout.delimiter, m_pieces);
  for (size_t back = 1; back <= std::min(last_cells, m_pieces.size()); ++back) {
    const Column& column = m_layout.columns[m_layout.columns.size() - back];
    if (column.is_essential && parse_cell(column.type, trim(m_pieces[m_pieces.size() - back]), m_scratch[0]).is_set()) {
      return true;
    }
  }
  return false;
}

bool Row::resembles_a_row(std::string_view line) {
  const std::span<const Column> columns = m_layout.columns;
  const auto fits = [&](size_t i, std::string_view piece) {
    piece = trim(piece.substr(piece.starts_with('"') ? 1 : 0));
    piece.remove_suffix(piece.ends_with('"') ? 1 : 0);
    return !piece.empty() && columns[i].type != CellType::text && !(is_wordy(columns[i].type) && piece.contains(' ')) &&
           parse_cell(columns[i].type, piece, m_scratch[i]).status != Cell::Status::misfit;
  };
  const size_t first_end = line.find(m_layout.delimiter);
  if (first_end == k_not_found || fits(0, line.substr(0, first_end))) {
    return first_end != k_not_found;
  }
  split_at(line, m_layout.delimiter, m_pieces);
  for (size_t i = 0; m_pieces.size() >= columns.size() && i < columns.size(); ++i) {
    if (columns[i].is_essential && fits(i, m_pieces[i])) {
      return true;
    }
  }
  return false;
}

} // namespace tresor::sources::sacct_text
