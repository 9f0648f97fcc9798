// How the rows of one file are laid out, as its header or --columns tells.
#pragma once

#include "base/text.hpp"
#include "sources/sacct_text/columns.hpp"

#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

namespace tresor::sources::sacct_text {

// Every field four times over.
constexpr size_t k_most_columns = 512;

struct Layout {
  std::vector<Column> columns;
  std::string delimiter;    // Empty for fixed width.
  bool has_quoting = false; // A spreadsheet may have saved it.
  bool has_padding = false; // There are spaces around the delimiters.
  bool has_crlf = false;
  bool keeps_last_space = true; // sacct ends a fixed-width line with a space, which editors remove.
  std::string header;           // Trimmed, as are the dashes under it.
  std::string ruler;
  int64_t header_line = 0;

  // For each column of words, those that rows without stray delimiters have in it.
  std::vector<std::unordered_set<std::string, TextHash, std::equal_to<>>> usual_words;

  bool is_fixed_width() const { return delimiter.empty(); }
  bool has(std::string_view column_name) const;
  bool has_job_id() const { return has("JobID") || has("JobIDRaw"); }
};

// The layout of a line that consists mostly of sacct's field names. `next_line` may hold its dashes.
std::optional<Layout> layout_of_header(std::string_view line, std::string_view next_line);

// That of the first header with a job id in the text.
std::optional<Layout> find_header(std::string_view head);

// The layout under which most rows of a text without a header are well formed.
Layout guess_layout(std::string_view head, std::span<const std::string> column_formats);

void learn_usual_words(std::string_view head, Layout& layout);

// Removes the first line and returns it without its line end.
std::string_view take_line(std::string_view& text);

} // namespace tresor::sources::sacct_text
