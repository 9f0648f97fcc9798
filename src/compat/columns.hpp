// Rows as Slurm's commands print them: in fixed widths, or between delimiters with -p and -P.
#pragma once

#include "output/background_output.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::compat {

struct SlurmColumn {
  std::string heading;
  int width = 0; // In bytes. Negative aligns left.
};

struct RowStyle {
  enum class Layout { fixed, parsable, parsable2 }; // The last two are -p and -P.

  Layout layout = Layout::fixed;
  std::string delimiter = "|";
  bool has_header = true;
};

// What becomes of a value that is wider than its column in the fixed layout.
enum class Overflow {
  marked, // Text is cut, and ends in +.
  cut,    // Headings are cut without a mark.
  spills, // Numbers push the rest of the row aside.
};

// An entry of a format list: NAME, NAME%20 or NAME%-20. A width that is no number is 0, as in Slurm.
struct FormatEntry {
  std::string_view name;
  std::optional<int> width;
};

// Throws CallError for a width past 100,000.
FormatEntry parse_format_entry(std::string_view text);

// Writes to a console through a buffer. Cells are given in the order of the columns, and the last ends the row.
class RowWriter {
public:
  RowWriter(output::Console& console, RowStyle style, std::vector<SlurmColumn> columns);

  // The headings and, in the fixed layout, the dashes; nothing if the style has no header.
  void header();

  void text(std::string_view value) {
    m_buffer += value;
    end_cell(Overflow::marked);
  }
  void number(std::string_view value) {
    m_buffer += value;
    end_cell(Overflow::spills);
  }

  // To build a value in place, append it to the buffer and then end the cell.
  std::string& buffer() { return m_buffer; }
  size_t cell_start() const { return m_cell_start; }
  void end_cell(Overflow overflow) {
    if (m_style.layout == RowStyle::Layout::fixed) {
      fit_cell(overflow);
    }
    if (++m_column == m_columns.size()) {
      end_row();
    } else if (m_separator.size() == 1) {
      m_buffer += m_separator.front();
    } else {
      m_buffer += m_separator;
    }
    m_cell_start = m_buffer.size();
  }

  // Text between rows, such as a report's banner, written as it is.
  void raw(std::string_view lines);

  // Must be called at the end.
  void flush();

  // From now on only flush() writes.
  void hold() { m_holds = true; }

private:
  void fit_cell(Overflow overflow);
  void end_row();

  RowStyle m_style;
  std::vector<SlurmColumn> m_columns;
  std::string m_separator;
  output::BackgroundOutput m_output;
  std::string m_buffer;
  size_t m_cell_start = 0;
  size_t m_column = 0;
  bool m_holds = false;
};

} // namespace tresor::compat
