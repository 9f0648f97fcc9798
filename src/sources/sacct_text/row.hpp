#pragma once

#include "sources/delimited.hpp"
#include "sources/sacct_text/layout.hpp"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::sources::sacct_text {

// Replaces `pieces` with the parts of the text between delimiters.
void split_at(std::string_view text, std::string_view delimiter, std::vector<std::string_view>& pieces);

// Turns the text of one row after another into cells, reusing its memory.
class Row {
public:
  explicit Row(const Layout& layout);

  // Whether the text, which may have several lines, is one whole row. The cells point into it and into this object.
  bool read(std::string_view text);

  // Why the last text was not.
  std::string problem() const;

  std::span<const Cell> cells() const { return m_cells; }
  std::string_view printed(size_t column) const { return m_pieces[column]; }

  // The last cell with this role; an empty one if the layout has none.
  const Cell& cell(Role role) const;
  bool is_surely_a_job() const;
  std::string_view cluster() const { return cell(Role::cluster).is_set() ? cell(Role::cluster).text : ""; }

  // Whether some cell is cut or malformed.
  bool has_flaws() const { return m_has_flaws; }

  // Whether a cell that sacct always fills is empty.
  bool has_gaps() const { return m_has_gaps; }

  // Whether stray delimiters had to be placed, and the column whose value is then a guess, if any.
  bool was_placed() const { return m_was_placed; }
  const Column* guessed() const { return m_guessed; }

  // Whether a line that is no whole row is more likely a broken one, or the start of one, than free text.
  bool resembles_a_row(std::string_view line);

  // Whether the first cell holds what its column should.
  bool starts_like_a_row(std::string_view line);

  // Whether any of the last cells holds what its essential column should, as in a row that has only a bad value.
  bool ends_like_a_row(std::string_view text, size_t last_cells);

private:
  struct RememberedCell {
    std::string printed;
    std::string stored;
    Cell cell; // An empty one suits the empty text.
  };

  bool split_fixed(std::string_view text);
  bool split_quoted(std::string_view text);
  bool place_strays();
  bool parse_pieces();
  Cell& parse_piece(size_t column, std::string_view piece);
  const Cell& remembered_cell(size_t column, std::string_view piece);
  Cell read_odd_seconds(std::string_view piece) const;

  const Layout& m_layout;
  std::array<size_t, k_role_count> m_place_of_role{};
  std::vector<std::string_view> m_pieces;
  std::vector<Cell> m_cells; // One more than the columns, which stays empty.
  std::vector<std::string> m_scratch;
  std::vector<std::vector<RememberedCell>> m_remembered; // By column, and then by a hash of the text.
  QuotedSplitter m_splitter;
  bool m_has_flaws = false;
  bool m_has_gaps = false;
  bool m_was_placed = false;
  const Column* m_guessed = nullptr;
  const Column* m_in_doubt = nullptr;
};

} // namespace tresor::sources::sacct_text
