// The cells of a line that Slurm printed with -P, or that a spreadsheet saved from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tresor::sources {

// Splits lines as RFC 4180 has it. Cells are valid until the next line is split.
class QuotedSplitter {
public:
  // Returns false if a quotation mark is out of place, or if there are more cells than `most`. With padding, a space
  // may stand before a quoted cell.
  bool split(std::string_view line, std::string_view delimiter, bool has_padding, size_t most,
             std::vector<std::string_view>& cells);

private:
  std::string m_unquoted;
};

// For the small tables of sacctmgr and sreport, whose headings hold no punctuation.
class DelimitedTable {
public:
  explicit DelimitedTable(std::string_view heading);

  // A table in columns of fixed width, given the dashes under its headings. Its cells keep their padding.
  static DelimitedTable of_ruler(std::string_view ruler);

  bool is_fixed_width() const { return !m_spans.empty(); }
  bool is_as_slurm_prints() const { return !m_has_quoting; }

  // They are valid until the next call.
  std::vector<std::string_view> cells(std::string_view line);

private:
  char m_delimiter = '|';
  bool m_has_quoting = false;
  QuotedSplitter m_splitter;
  std::vector<std::pair<size_t, size_t>> m_spans; // The start and width of each column.
};

// Whether the line is the dashes under the headings of two or more columns.
bool is_ruler(std::string_view line);

bool has_delimiter(std::string_view heading);

// A line that is no row, without the quotation marks and empty cells that a spreadsheet gives it.
std::string_view without_empty_cells(std::string_view line);

} // namespace tresor::sources
