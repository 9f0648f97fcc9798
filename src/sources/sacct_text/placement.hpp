// sacct escapes nothing, so a row can have more delimiters than columns. This finds the columns that own them.
#pragma once

#include "sources/sacct_text/layout.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace tresor::sources::sacct_text {

constexpr size_t k_most_stray_delimiters = 10'000;

struct Placement {
  std::vector<std::string_view> cells; // Empty if the pieces fit in no way.
  const Column* guessed = nullptr;     // Another placement fits too, and gives this column another value.
  const Column* in_doubt = nullptr;    // The same, for a column that is too important to guess.
};

// `pieces` are the parts of one text between its delimiters, more of them than there are columns.
Placement place(const Layout& layout, std::span<const std::string_view> pieces);

} // namespace tresor::sources::sacct_text
