#include "sources/sacct_text/layout.hpp"

#include "base/error.hpp"
#include "sources/sacct_text/row.hpp"

#include <algorithm>

namespace tresor::sources::sacct_text {
namespace {

constexpr size_t k_longest_header = 16 << 10;

bool is_name_letter(char letter) {
  return ((letter | ' ') >= 'a' && (letter | ' ') <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
}

// The runs of other characters between names or values.
std::vector<std::string_view> gaps_in(std::string_view line) {
  std::vector<std::string_view> gaps;
  for (auto start = std::ranges::find_if(line, is_name_letter); start != line.end();) {
    const auto gap = std::find_if_not(start, line.end(), is_name_letter);
    start = std::find_if(gap, line.end(), is_name_letter);
    if (start != line.end()) {
      gaps.emplace_back(gap, start);
    }
  }
  return gaps;
}

std::string_view without(std::string_view text, std::string_view edges) {
  const size_t first = text.find_first_not_of(edges);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(edges) + 1 - first);
}

// The commonest gap, and of equally common ones the shortest.
std::string_view delimiter_of(std::string_view header) {
  std::vector<std::string_view> gaps = gaps_in(header);
  for (std::string_view& gap : gaps) {
    gap = gap == " " ? gap : without(gap, " \"");
  }
  std::erase(gaps, "");
  if (std::ranges::any_of(gaps, [](std::string_view gap) { return gap != " "; })) {
    std::erase(gaps, " ");
  }
  const auto rank = [&](std::string_view gap) { return std::pair(-std::ranges::count(gaps, gap), gap.size()); };
  return gaps.empty() ? "|" : std::ranges::min(gaps, {}, rank);
}

void set_delimiter(Layout& layout, std::string_view delimiter) {
  layout.delimiter = delimiter;
  layout.has_quoting = delimiter == "," || delimiter == ";" || delimiter == "\t";
}

void read_delimited_header(std::string_view line, Layout& layout) {
  set_delimiter(layout, delimiter_of(line));
  layout.has_quoting = layout.has_quoting || line.contains('"');
  std::vector<std::string_view> names;
  split_at(line, layout.delimiter, names);
  for (const std::string_view name : std::span(names).first(std::min(names.size(), k_most_columns + 1))) {
    layout.has_padding = layout.has_padding || name.starts_with(' ') || name.ends_with(' ');
    std::string letters(without(name, " \"#"));
    std::erase(letters, ' ');
    layout.columns.push_back(column_named(letters, false));
  }
  if (layout.columns.front().name.empty()) {
    layout.columns.front().type = CellType::word; // A data frame's row numbers.
  }
}

// Names are matched to dashes by their order, since pasting often loses the first line's indent.
void read_fixed_header(std::string_view line, std::string_view ruler, Layout& layout) {
  const auto names = words(line);
  const auto dashes = words(ruler);
  for (size_t i = 0; names.size() == dashes.size() && i < std::min(names.size(), k_most_columns + 1); ++i) {
    layout.columns.push_back(column_named(names[i], names[i].size() == dashes[i].size()));
    layout.columns.back().width = dashes[i].size();
  }
  layout.ruler = trim(ruler);
  layout.keeps_last_space = ruler.ends_with(' ');
}

bool mentions_job_id(std::string_view line) {
  const std::string letters = lower(line.substr(0, k_longest_header));
  return letters.contains("jobid") || letters.contains("job id");
}

size_t count_plain_rows(std::string_view head, const Layout& layout) {
  constexpr size_t k_sample_lines = 50;
  Row row(layout);
  size_t count = 0;
  for (size_t i = 0; i < k_sample_lines && !head.empty(); ++i) {
    if (row.read(take_line(head))) {
      count += row.was_placed() ? 1 : 2;
    }
  }
  return count;
}

} // namespace

bool Layout::has(std::string_view column_name) const {
  return std::ranges::contains(columns, column_name, &Column::name);
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = take_until(text, '\n');
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  return line;
}

std::optional<Layout> layout_of_header(std::string_view line, std::string_view next_line) {
  if (line.size() > k_longest_header || gaps_in(line).size() > 2 * k_most_columns) {
    return std::nullopt;
  }
  Layout layout;
  layout.header = trim(line);
  if (next_line.contains('-') && without(next_line, "- ").empty() && words(next_line).size() == words(line).size() &&
      line.contains(' ')) {
    read_fixed_header(line, next_line, layout);
  } else {
    read_delimited_header(line, layout);
  }
  const auto known = std::ranges::count(layout.columns, true, &Column::is_known);
  const auto named = std::ranges::count_if(layout.columns, [](const Column& column) { return !column.name.empty(); });
  // A command line or a sentence can be half field names too.
  const bool is_likely = layout.delimiter == " " || line.contains("sacct ") ? known == named : 2 * known > named;
  return known > 0 && is_likely && layout.columns.size() <= k_most_columns ? std::optional(layout) : std::nullopt;
}

std::optional<Layout> find_header(std::string_view head) {
  for (int64_t number = 1; !head.empty(); ++number) {
    const std::string_view from_here = head;
    const std::string_view line = take_line(head);
    std::string_view rest = head;
    auto layout = mentions_job_id(line) ? layout_of_header(line, take_line(rest)) : std::nullopt;
    if (layout && layout->has_job_id()) {
      layout->header_line = number;
      layout->has_crlf = from_here.substr(line.size()).starts_with('\r');
      return layout;
    }
  }
  return std::nullopt;
}

Layout guess_layout(std::string_view head, std::span<const std::string> column_formats) {
  Layout plain;
  for (const std::string& format : column_formats) {
    plain.columns.push_back(column_in_format(format));
  }
  if (!plain.has_job_id()) {
    throw CallError("--columns needs JobID or JobIDRaw, without which jobs cannot be told apart");
  }
  const std::string_view first_line = split_once(trim(head), '\n').first.substr(0, k_longest_header);
  plain.has_crlf = first_line.ends_with('\r');

  constexpr size_t k_most_guesses = 24;
  std::vector<std::string_view> delimiters{"|", "\t", ";", ","};
  for (const std::string_view gap : gaps_in(first_line)) {
    if (!std::ranges::contains(delimiters, gap) && delimiters.size() < k_most_guesses && !trim(gap).empty()) {
      delimiters.push_back(gap);
    }
  }
  if (!std::ranges::contains(plain.columns, 0U, &Column::width)) {
    delimiters.emplace_back("");
  }

  Layout best = plain;
  set_delimiter(best, "|");
  size_t most_rows = 0;
  for (const std::string_view delimiter : delimiters) {
    for (const bool ends_with_delimiter : {true, false}) {
      Layout layout = plain;
      set_delimiter(layout, delimiter);
      if (ends_with_delimiter && !layout.is_fixed_width()) {
        layout.columns.push_back(column_named("", false));
      }
      if (const size_t rows = count_plain_rows(head, layout); rows > most_rows) {
        most_rows = rows;
        best = std::move(layout);
      }
    }
  }
  return best;
}

void learn_usual_words(std::string_view head, Layout& layout) {
  decltype(layout.usual_words) found(layout.columns.size());
  Row row(layout);
  while (!head.empty() && !layout.is_fixed_width()) {
    if (!row.read(take_line(head)) || row.was_placed()) {
      continue;
    }
    for (size_t i = 0; i < found.size(); ++i) {
      if (layout.columns[i].type == CellType::word || layout.columns[i].type == CellType::list) {
        found[i].emplace(row.cells()[i].text);
      }
    }
  }
  layout.usual_words = std::move(found);
}

} // namespace tresor::sources::sacct_text
