#pragma once

#include "base/error.hpp"
#include "sources/sacct_text/remarks.hpp"
#include "sources/sacct_text/row.hpp"

#include <string>
#include <string_view>

namespace tresor::sources::sacct_text {

// The most lines that free text can spread one row over.
constexpr int64_t k_most_lines_in_row = 10'000;

// A header that differs from the layout. It is no bad row to skip, since the rows below it would be misread. The
// message starts with the line's number.
class UnusableHeader : public Error {
public:
  using Error::Error;
};

// Finds the rows in whole lines of text: it joins the lines of one row, and passes over headers, prompts and blanks.
class Scanner {
public:
  Scanner(const Layout& layout, Remarks& remarks, RecordSink& sink);

  void start(std::string_view text, int64_t first_line);

  // Goes to the next well-formed row, if there is one. Bad rows on the way go to the sink.
  bool next();

  const Row& row() const { return m_row; }
  int64_t line() const { return m_line; }

  // Gives the current row to the sink as a bad one.
  void refuse(std::string_view cause) { m_sink.bad_row(m_line, m_record, cause); }

private:
  bool read_record();
  void extend_to(std::string_view line, std::string_view rest);
  bool is_filler(std::string_view line) const;
  bool is_chatter(std::string_view line, std::string_view rest) const;
  bool is_outside_table(std::string_view line) const;
  bool ends_too_soon();
  bool join_lines();
  void continue_last_cell();
  bool accept();
  bool may_be_cut_off();

  const Layout& m_layout;
  Remarks& m_remarks;
  RecordSink& m_sink;
  Row m_row;
  Row m_probe; // For looking ahead.
  size_t m_full_width = 0;
  size_t m_least_last_cells = 0; // The last line of a row with a line break has at least this many cells.
  std::string_view m_rest;
  std::string_view m_record;
  std::string m_without_returns;
  std::vector<std::string_view> m_pieces;
  bool m_is_unterminated = false;
  int64_t m_line = 0;
  int64_t m_next_line = 0;
};

} // namespace tresor::sources::sacct_text
