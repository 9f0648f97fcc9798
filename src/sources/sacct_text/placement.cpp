#include "sources/sacct_text/placement.hpp"

#include "slurm/tres.hpp"

#include <algorithm>

namespace tresor::sources::sacct_text {
namespace {

// A placement costs the sum over its cells of how unlikely each is.
using Cost = int64_t;
constexpr Cost k_unusual_word = 10;
constexpr Cost k_violation = Cost{1} << 20; // What sacct would not print, but an edited file may hold.
constexpr Cost k_impossible = Cost{1} << 40;
constexpr Cost k_most_cost = 3 * k_violation;

// Whom a job is charged to is not decided by less than this.
constexpr Cost k_clear_lead = 3;

// How many pieces a list or a constraint can have at its own low cost.
constexpr size_t k_longest_list = 256;

bool is_plain_word(std::string_view word) {
  return word.find_first_of(" \t\"'=/;&<>$") == std::string_view::npos;
}

bool is_balanced(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size() && depth >= 0; ++i) {
    depth += text[i] == '(' || text[i] == '[' ? 1 : 0;
    depth -= text[i] == ')' || text[i] == ']' ? 1 : 0;
  }
  return depth == 0;
}

// Such as a100|h100 or [rome|skylake]&ib. Features are rarely bare numbers, and & rarely meets | without brackets.
bool is_likely_constraint(std::string_view text) {
  if (!is_balanced(text) || text.ends_with('|') || text.find_first_of(" \n=") != std::string_view::npos ||
      (text.contains('&') && text.contains('|') && text.find_first_of("([") == std::string_view::npos)) {
    return false;
  }
  while (!text.empty()) {
    const std::string_view choice = take_until(text, '|');
    if (choice.empty() || parse_int(choice)) {
      return false;
    }
  }
  return true;
}

bool repeats_a_name(std::string_view sorted_tres) {
  const auto entries = slurm::tres_entries(sorted_tres);
  return std::ranges::adjacent_find(entries, {}, &slurm::TresEntry::name) != entries.end();
}

bool is_never_empty(const Column& column) {
  return (column.is_essential && column.type != CellType::tres) || column.role == Role::cpu_seconds ||
         column.name == "ExitCode";
}

bool names_the_payer(const Column& column) {
  return column.name == "User" || column.name == "Account" || column.name == "QOS" || column.role == Role::cluster;
}

// The cheapest path through the states (column, stray delimiters used before it).
class ColumnAligner {
public:
  ColumnAligner(const Layout& layout, std::span<const std::string_view> pieces)
      : m_layout(layout), m_pieces(pieces), m_columns(layout.columns.size()), m_strays(pieces.size() - m_columns),
        m_before((m_columns + 1) * (m_strays + 1), k_impossible), m_after(m_before) {}

  Placement place() {
    sum_forwards();
    const Cost least = before(m_columns, m_strays);
    if (least >= k_most_cost) {
      return {};
    }
    sum_backwards();
    Placement placement;
    for (size_t column = 0, used = 0; column < m_columns; ++column) {
      size_t until = used;
      while (cost(column, used, until) + after(column + 1, until) != after(column, used)) {
        ++until;
      }
      placement.cells.push_back(text(column, used, until));
      weigh_rivals(column, least, placement);
      used = until;
    }
    return placement;
  }

private:
  Cost& before(size_t column, size_t used) { return m_before[column * (m_strays + 1) + used]; }
  Cost& after(size_t column, size_t used) { return m_after[column * (m_strays + 1) + used]; }
  bool is_text(size_t column) const { return m_layout.columns[column].type == CellType::text; }

  // The cell of a column that starts after `used` stray delimiters and ends after `until`.
  std::string_view text(size_t column, size_t used, size_t until) const {
    return {m_pieces[column + used].begin(), m_pieces[column + until].end()};
  }

  // The last `until` at which a cell's cost depends on its content.
  size_t reach(size_t column, size_t used) const {
    const Column& about = m_layout.columns[column];
    const bool is_list = about.type == CellType::list || about.type == CellType::tres ||
                         about.type == CellType::tres_usage || about.type == CellType::flags ||
                         about.type == CellType::job_id;
    const bool may_span = m_layout.delimiter == "," ? is_list : about.name == "Constraints";
    const bool has_spaces = m_layout.delimiter == " " && (about.role == Role::state || about.role == Role::node_list);
    if (may_span) {
      return std::min(m_strays, used + k_longest_list);
    }
    return std::min(m_strays, used + (has_spaces ? 2 : 0));
  }

  // Of free text that holds delimiters, besides 1 for each. The likelier a column is to hold one, the less it costs.
  Cost stray_cost(size_t column) const {
    constexpr Cost k_other_text = 12;
    for (const auto& [name, cost] :
         {std::pair<std::string_view, Cost>{"SubmitLine", 3}, {"JobName", 4}, {"Comment", 5}}) {
      if (m_layout.columns[column].name == name) {
        return cost;
      }
    }
    return k_other_text;
  }

  Cost word_cost(size_t column, std::string_view word) const {
    if (!is_balanced(word) || word.starts_with(',') || word.ends_with(',')) {
      return k_violation;
    }
    if (m_layout.usual_words.empty() || !m_layout.usual_words[column].contains(word)) {
      return is_plain_word(word) ? k_unusual_word : 2 * k_unusual_word;
    }
    return 0;
  }

  Cost cost(size_t column, size_t used, size_t until) {
    const Column& about = m_layout.columns[column];
    const std::string_view printed = text(column, used, until);
    if (about.type == CellType::text) {
      const bool is_constraint = about.name == "Constraints";
      if (is_constraint && until <= reach(column, used) && is_likely_constraint(printed)) {
        return 0;
      }
      if (until == used) {
        return is_constraint ? 4 : 0;
      }
      return stray_cost(column) + static_cast<Cost>(until - used);
    }
    if (until > reach(column, used) || printed.contains('\n') || (until > used && m_pieces[column + until].empty())) {
      return k_impossible;
    }
    const Cell cell = parse_cell(about.type, printed, m_scratch);
    if (about.type == CellType::word || about.type == CellType::list) {
      return word_cost(column, cell.text);
    }
    if (cell.status == Cell::Status::misfit || (about.type == CellType::tres && repeats_a_name(cell.text))) {
      return about.is_essential || about.type == CellType::nothing || until > used ? k_impossible : k_violation;
    }
    const bool is_missing = trim(printed).empty() && is_never_empty(about);
    return is_missing || cell.status == Cell::Status::out_of_range ? k_violation : 0;
  }

  // Free text of any length is summed in one sweep, which keeps the work linear in the stray delimiters.
  void sum_forwards() {
    before(0, 0) = 0;
    for (size_t column = 0; column < m_columns; ++column) {
      Cost open_text = k_impossible;
      for (size_t used = 0; used <= m_strays; ++used, ++open_text) {
        const Cost so_far = before(column, used);
        if (is_text(column)) {
          before(column + 1, used) = std::min(before(column + 1, used), open_text);
          open_text = std::min(open_text, so_far + stray_cost(column));
        }
        for (size_t until = used; so_far < k_most_cost && until <= reach(column, used); ++until) {
          before(column + 1, until) = std::min(before(column + 1, until), so_far + cost(column, used, until));
        }
      }
    }
  }

  void sum_backwards() {
    after(m_columns, m_strays) = 0;
    for (size_t column = m_columns; column-- > 0;) {
      Cost open_text = k_impossible;
      for (size_t used = m_strays + 1; used-- > 0; ++open_text) {
        Cost least = is_text(column) ? open_text : k_impossible;
        open_text = std::min(open_text, after(column + 1, used) + stray_cost(column));
        for (size_t until = used; before(column, used) < k_most_cost && until <= reach(column, used); ++until) {
          if (after(column + 1, until) < k_most_cost) {
            least = std::min(least, cost(column, used, until) + after(column + 1, until));
          }
        }
        after(column, used) = least;
      }
    }
  }

  // Looks for placements that break no more rules than the best, and give the newest cell another value.
  void weigh_rivals(size_t column, Cost least, Placement& placement) {
    const Column& about = m_layout.columns[column];
    const bool is_list = m_layout.delimiter == ",";
    Cost doubt_margin = 0;
    if (names_the_payer(about)) {
      doubt_margin = k_clear_lead;
    } else if (about.is_essential) {
      doubt_margin = is_list ? 1 : k_violation;
    }
    const Cost ceiling = (least / k_violation + 1) * k_violation;
    for (size_t used = 0; used <= m_strays; ++used) {
      const size_t last = is_text(column) ? used : reach(column, used);
      for (size_t until = used; before(column, used) < ceiling && until <= last; ++until) {
        if (after(column + 1, until) >= ceiling || text(column, used, until) == placement.cells.back()) {
          continue;
        }
        const Cost rival = before(column, used) + cost(column, used, until) + after(column + 1, until);
        if (rival < ceiling && (is_text(column) || !is_list)) {
          placement.guessed = placement.guessed != nullptr ? placement.guessed : &about;
        }
        if (rival < std::min(ceiling, least + doubt_margin)) {
          placement.in_doubt = &about;
        }
      }
    }
  }

  const Layout& m_layout;
  std::span<const std::string_view> m_pieces;
  size_t m_columns;
  size_t m_strays;
  std::vector<Cost> m_before; // The least cost of the columns before a state, and of those from it on.
  std::vector<Cost> m_after;
  std::string m_scratch;
};

} // namespace

Placement place(const Layout& layout, std::span<const std::string_view> pieces) {
  return ColumnAligner(layout, pieces).place();
}

} // namespace tresor::sources::sacct_text
