#include "sources/delimited.hpp"

#include "base/text.hpp"

namespace tresor::sources {
namespace {

constexpr std::string_view k_delimiters = "|\t;,";

} // namespace

// Unquoting only shortens, so the cells never move.
bool QuotedSplitter::split(std::string_view line, std::string_view delimiter, bool has_padding, size_t most,
                           std::vector<std::string_view>& cells) {
  cells.clear();
  m_unquoted.clear();
  m_unquoted.reserve(line.size());
  while (cells.size() < most) {
    line.remove_prefix(has_padding && line.starts_with(" \"") ? 1 : 0);
    if (line.starts_with('"')) {
      const size_t start = m_unquoted.size();
      for (size_t skipped = 1; line.starts_with('"'); skipped = 0) {
        const size_t quote = line.find('"', 1);
        if (quote == std::string_view::npos) {
          return false;
        }
        m_unquoted += line.substr(skipped, quote - skipped);
        line.remove_prefix(quote + 1);
      }
      cells.push_back(std::string_view(m_unquoted).substr(start));
    } else {
      cells.push_back(line.substr(0, line.find(delimiter)));
      line.remove_prefix(cells.back().size());
    }
    if (!line.starts_with(delimiter)) {
      return line.empty();
    }
    line.remove_prefix(delimiter.size());
  }
  return false;
}

DelimitedTable::DelimitedTable(std::string_view heading)
    : m_delimiter(has_delimiter(heading) ? heading[heading.find_first_of(k_delimiters)] : '|'),
      m_has_quoting(m_delimiter != '|' || heading.contains('"')) {}

DelimitedTable DelimitedTable::of_ruler(std::string_view ruler) {
  DelimitedTable table("");
  for (const std::string_view dashes : words(ruler)) {
    table.m_spans.emplace_back(dashes.data() - ruler.data(), dashes.size());
  }
  return table;
}

std::vector<std::string_view> DelimitedTable::cells(std::string_view line) {
  std::vector<std::string_view> found;
  if (is_fixed_width()) {
    for (const auto& [start, width] : m_spans) {
      found.push_back(line.substr(std::min(start, line.size()), width));
    }
    return found;
  }
  if (m_has_quoting && m_splitter.split(line, {&m_delimiter, 1}, true, SIZE_MAX, found)) {
    return found;
  }
  return split(line, m_delimiter);
}

bool is_ruler(std::string_view line) {
  return trim(line).contains("- -") && line.find_first_not_of("- \r") == std::string_view::npos;
}

bool has_delimiter(std::string_view heading) {
  return heading.find_first_of(k_delimiters) != std::string_view::npos;
}

std::string_view without_empty_cells(std::string_view line) {
  constexpr std::string_view k_edges = "|\t;,\" \r";
  const size_t first = line.find_first_not_of(k_edges);
  return first == std::string_view::npos ? "" : line.substr(first, line.find_last_not_of(k_edges) + 1 - first);
}

} // namespace tresor::sources
