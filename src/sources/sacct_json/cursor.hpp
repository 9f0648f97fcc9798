// Walks through JSON that may be larger than memory, and hands out the text of one value at a time. Parsing those is
// left to simdjson, which needs a whole document.
#pragma once

#include "base/input.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tresor::sources::sacct_json {

class Cursor {
public:
  // Well above the 4 MiB that Slurm allows a batch script by default.
  static constexpr size_t k_largest_value = size_t{64} << 20;

  explicit Cursor(Input& input) : m_input(input) {}

  // The next character that is not white space, or nothing at the end.
  std::optional<char> peek();
  void expect(char bracket);

  // Passes the rest of the line if it is short and the test holds for it.
  bool skip_line_if(bool (*test)(std::string_view line));

  // Inside an array or object: passes a comma, or else the closing bracket, and says whether an item follows.
  bool has_item(char closing_bracket, bool is_first);

  // In its quotes. The colon after it is passed.
  std::string take_key();

  // Valid until the next call.
  std::string_view take_value();

  int64_t line() const { return m_line; }
  [[noreturn]] void fail(std::string_view cause) const;

private:
  char peek_within();

  Input& m_input;
  int64_t m_line = 1;
};

} // namespace tresor::sources::sacct_json
