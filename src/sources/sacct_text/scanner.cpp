#include "sources/sacct_text/scanner.hpp"

#include "base/input.hpp"
#include "sources/terminal_text.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::sources::sacct_text {
namespace {

// Bounds the work on one row, which is read again for each line that could be its last.
constexpr size_t k_most_attempts = 64;

bool is_sacct_message(std::string_view line) {
  return line.starts_with("sacct: ");
}

} // namespace

Scanner::Scanner(const Layout& layout, Remarks& remarks, RecordSink& sink)
    : m_layout(layout), m_remarks(remarks), m_sink(sink), m_row(layout), m_probe(layout) {
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    m_full_width += layout.columns[i].width + 1;
    if (layout.columns[i].type == CellType::text && i + 1 < layout.columns.size()) {
      m_least_last_cells = layout.columns.size() - i;
    }
  }
}

void Scanner::start(std::string_view text, int64_t first_line) {
  m_rest = text;
  m_next_line = first_line;
  m_is_unterminated = !text.ends_with('\n');
}

bool Scanner::next() {
  while (!m_rest.empty()) {
    m_line = m_next_line++;
    m_record = take_line(m_rest);
    const bool is_whole = m_row.read(m_record) && !ends_too_soon();
    const bool may_be_short = m_layout.is_fixed_width() && m_layout.keeps_last_space && m_record.size() < m_full_width;
    if (is_whole && !may_be_short) {
      continue_last_cell();
    } else if (!is_whole && is_filler(m_record)) { // NOLINT(bugprone-branch-clone): the order of the tests matters.
      continue;
    } else if (!is_whole &&
               (m_line < m_layout.header_line || is_chatter(m_record, m_rest) || is_outside_table(m_record))) {
      m_remarks.add(is_sacct_message(m_record) ? Remark::sacct_message : Remark::skipped_line, m_line);
      continue;
    } else if (!join_lines()) {
      continue;
    }
    if (accept()) {
      return true;
    }
  }
  return false;
}

bool Scanner::read_record() {
  if (!m_layout.has_crlf) {
    return m_row.read(m_record);
  }
  m_without_returns.clear();
  for (std::string_view rest = m_record; !rest.empty();) {
    m_without_returns.append(take_line(rest)).append(rest.empty() ? "" : "\n");
  }
  return m_row.read(m_without_returns);
}

// Makes the current row end with a later line, after which `rest` follows.
void Scanner::extend_to(std::string_view line, std::string_view rest) {
  m_next_line += std::count(m_rest.begin(), line.end(), '\n') + 1;
  m_record = {m_record.begin(), line.end()};
  m_rest = rest;
}

bool Scanner::is_filler(std::string_view line) const {
  line = trim(without_byte_order_mark(line));
  return line == m_layout.header || line == m_layout.ruler ||
         std::ranges::all_of(line, [&](char c) { return c == '"' || c == ' ' || m_layout.delimiter.contains(c); });
}

// What a terminal shows between and after exports.
bool Scanner::is_chatter(std::string_view line, std::string_view rest) const {
  line = trim(line);
  const bool is_plain = m_layout.is_fixed_width() || !line.contains(m_layout.delimiter);
  const bool is_bare_prompt = line.ends_with('$') || (line.ends_with('#') && line.contains('@'));
  const bool precedes_header = !m_layout.header.empty() && trim(take_line(rest)) == m_layout.header;
  return is_sacct_message(line) || (is_plain && is_bare_prompt && trim(rest).empty()) ||
         (precedes_header && ((is_plain && !m_layout.is_fixed_width()) || line.contains("sacct ")));
}

// For a line where a row should start: a title, or text below the table such as seff's.
bool Scanner::is_outside_table(std::string_view line) const {
  const CellType first = m_layout.columns.front().type;
  const std::string_view text = m_layout.has_quoting ? without_empty_cells(line) : trim(line);
  if (is_prompt(text)) {
    return first != CellType::text || !text.contains(m_layout.delimiter);
  }
  if (!is_prose(text) || (m_layout.has_quoting && text.contains('"'))) {
    return false;
  }
  if (m_layout.is_fixed_width()) {
    return first == CellType::job_id && !text.contains("  ");
  }
  if (first == CellType::job_id) {
    return !text.contains(m_layout.delimiter) || m_layout.delimiter == "," || m_layout.delimiter == " ";
  }
  // The line may be the first of a row that starts with free text, or all that is left of a last row.
  const bool may_start_row = first == CellType::text && m_rest.contains(m_layout.delimiter);
  const bool may_be_cut_row = m_is_unterminated && m_rest.empty();
  return !text.contains(m_layout.delimiter) && !may_start_row && !may_be_cut_row;
}

// Delimiters before a line break in free text can look like the row's last cells, all empty. What gives them away is
// that no row follows.
bool Scanner::ends_too_soon() {
  if (!m_row.has_gaps() || m_layout.is_fixed_width() || m_least_last_cells == 0) {
    return false;
  }
  for (std::string_view rest = m_rest; !rest.empty();) {
    if (const std::string_view line = take_line(rest); !is_filler(line)) {
      return !is_chatter(line, rest) && !m_probe.read(line);
    }
  }
  return false;
}

// A line break in free text is told from a broken row by what follows: a whole row is never swallowed.
bool Scanner::join_lines() {
  const std::string_view first_line = m_record;
  const bool starts_with_text = m_layout.columns.front().type == CellType::text;
  const bool has_text = std::ranges::contains(m_layout.columns, CellType::text, &Column::type);
  size_t cells = 1;
  size_t attempts = 0;
  if (!m_layout.is_fixed_width()) {
    split_at(first_line, m_layout.delimiter, m_pieces);
    cells = m_pieces.size();
  }
  while (has_text && !m_rest.empty() && attempts < k_most_attempts && m_next_line - m_line < k_most_lines_in_row) {
    std::string_view rest = m_rest;
    const std::string_view line = take_line(rest);
    bool may_end = false;
    if (m_layout.is_fixed_width()) {
      const auto size = static_cast<size_t>(line.end() - m_record.begin());
      if (size > m_full_width + (m_layout.has_crlf ? 1 : 0) ||
          (!trim(line).empty() && m_probe.read(line) && line.size() + 1 >= m_full_width)) {
        break;
      }
      may_end = size >= m_full_width;
    } else {
      const bool is_full = cells >= m_layout.columns.size();
      if ((m_probe.read(line) && !(starts_with_text && cells == 1)) ||
          (is_full && !starts_with_text && m_layout.columns.front().is_essential && m_probe.resembles_a_row(line) &&
           (m_least_last_cells == 0 || m_probe.starts_like_a_row(line) ||
            m_probe.ends_like_a_row(m_record, m_least_last_cells - 1))) ||
          (!m_layout.header.empty() && trim(line) == m_layout.header)) {
        break;
      }
      split_at(line, m_layout.delimiter, m_pieces);
      cells += m_pieces.size() - 1;
      may_end =
          cells >= m_layout.columns.size() && ((m_least_last_cells > 0 && m_pieces.size() >= m_least_last_cells) ||
                                               (m_layout.has_quoting && line.ends_with('"')));
    }
    extend_to(line, rest);
    attempts += may_end ? 1 : 0;
    if (may_end && read_record() && !ends_too_soon()) {
      continue_last_cell();
      return true;
    }
  }
  if (m_row.read(first_line) && trim(m_record).size() <= first_line.size()) {
    m_record = first_line;
    return true;
  }
  const auto other_header = layout_of_header(first_line, split_once(m_rest, '\n').first);
  if (other_header && (other_header->has_job_id() || other_header->columns.size() > 2)) {
    throw UnusableHeader("{}: this header differs from the first one, and starts no table of jobs that can be read; "
                         "import each export from a file of its own",
                         m_line);
  }
  if (m_is_unterminated && m_rest.empty() && !m_layout.is_fixed_width() && cells <= m_layout.columns.size()) {
    refuse(fmt::format("{}, and the file ends there without a line end: it seems cut off", m_row.problem()));
  } else if (m_next_line - m_line >= k_most_lines_in_row) {
    refuse(fmt::format("{}, and it does not end within {} lines", m_row.problem(), with_commas(k_most_lines_in_row)));
  } else if (m_layout.is_fixed_width() && first_line.contains("\u00a0")) {
    refuse("the row holds a no-break space, as text copied from a web page can; replace it with a space");
  } else {
    refuse(m_row.problem());
  }
  return false;
}

// Nothing but the next row marks the end of free text in the last column.
void Scanner::continue_last_cell() {
  const Column& last = m_layout.columns.back();
  if (last.type != CellType::text || m_layout.is_fixed_width()) {
    return;
  }
  const std::string_view record = m_record;
  const std::string_view rest_before = m_rest;
  const int64_t next_line_before = m_next_line;
  for (std::string_view rest = m_rest; !rest.empty() && m_next_line - m_line < k_most_lines_in_row;) {
    const std::string_view line = take_line(rest);
    if (m_probe.resembles_a_row(line) || (!line.empty() && trim(line) == m_layout.header) ||
        (rest.empty() && m_is_unterminated && !line.ends_with('"'))) {
      break;
    }
    if (is_filler(line) && !(m_layout.has_quoting && line == "\"")) {
      continue;
    }
    const bool starts_seff = line.starts_with("Job ID: ") && rest.contains("Cluster: ");
    if (starts_seff || is_chatter(line, rest) || m_probe.read(line)) {
      break;
    }
    extend_to(line, rest);
  }
  if (m_record.size() == record.size()) {
    return;
  }
  if (!read_record()) {
    m_record = record;
    m_rest = rest_before;
    m_next_line = next_line_before;
    read_record();
  } else if (!m_layout.has_quoting || !m_record.ends_with('"')) {
    m_remarks.add(Remark::continued_text, m_line, last.name);
  }
}

bool Scanner::accept() {
  if (m_is_unterminated && m_rest.empty() && may_be_cut_off()) {
    refuse(fmt::format("the file ends without a line end, so {} may be cut off; if the file is whole, add a line end",
                       m_layout.columns.back().name));
    return false;
  }
  if (const Column* guessed = m_row.guessed()) {
    m_remarks.add(Remark::guessed_split, m_line, guessed->name);
  }
  for (size_t i = 0; m_row.has_flaws() && i < m_layout.columns.size(); ++i) {
    const Cell::Status status = m_row.cells()[i].status;
    const Column& column = m_layout.columns[i];
    if (status == Cell::Status::misfit) {
      m_remarks.add(Remark::malformed_value, m_line, column.name);
    } else if (status == Cell::Status::out_of_range) {
      m_remarks.add(Remark::value_out_of_range, m_line, column.name);
    } else if (status == Cell::Status::cut && column.type != CellType::job_id) {
      m_remarks.add(Remark::cut_value, m_line, column.name);
    }
  }
  return true;
}

// sacct ends every line, but editors do not. So the last cell decides: it shows that it is whole, or it matters too
// little to refuse the file for.
bool Scanner::may_be_cut_off() {
  constexpr size_t k_time_size = 19;
  if (m_layout.is_fixed_width()) {
    return m_layout.keeps_last_space && m_record.size() + 1 < m_full_width;
  }
  const Column& column = m_layout.columns.back();
  const Cell& cell = m_row.cells()[m_layout.columns.size() - 1];
  const std::string_view printed = trim(m_row.printed(m_layout.columns.size() - 1));
  if (column.type == CellType::nothing || (m_layout.has_quoting && m_record.ends_with('"'))) {
    return false;
  }
  switch (column.is_essential ? column.type : CellType::text) {
  case CellType::state:
    return !starts_with_ignoring_case(printed, cell.text) || printed.empty();
  case CellType::time:
    return printed.empty() || (printed.contains(':') && printed.size() < k_time_size);
  case CellType::duration:
    return std::ranges::count(printed, ':') != 2 || printed.size() - printed.rfind(':') != 3;
  case CellType::tres: {
    const Cell& start = m_row.cell(Role::start);
    const bool never_ran = (start.is_set() && start.number == 0) || m_row.cell(Role::state).text == "PENDING";
    if (printed.empty() ? !never_ran : !printed.contains("node=")) {
      return true;
    }
    [[fallthrough]];
  }
  case CellType::text:
    m_remarks.add(Remark::no_last_line_end, m_line, column.name);
    return false;
  default:
    return true;
  }
}

} // namespace tresor::sources::sacct_text
