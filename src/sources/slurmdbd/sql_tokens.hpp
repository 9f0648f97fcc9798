#pragma once

#include "base/input.hpp"

#include <string>
#include <string_view>

namespace tresor::sources::slurmdbd {

// Cuts MySQL's SQL into tokens as it streams by. Lines and statements may be of any length.
class SqlTokens {
public:
  enum class Kind {
    end,
    word,    // A keyword, a bare name or a number.
    name,    // In backticks or double quotes.
    string,  // With its escapes undone.
    comment, // Of the form /* */, in which dumps hide their settings.
    symbol,  // Any other character.
  };

  // A batch script, the longest value that slurmdbd keeps, may have 4 MiB unless the site allows more.
  static constexpr size_t k_longest_token = size_t{64} << 20;

  explicit SqlTokens(Input& input) : m_input(input) {}

  // Appends the next token's text to `text`. Throws Error if the input ends inside it.
  Kind next(std::string& text);

  // Passes over white space, and takes the character if it is next.
  bool take(char symbol);

  // Takes the rest of the line.
  std::string rest_of_line();

  int64_t line() const { return m_line; }

  // Throws an Error that names the input and the line.
  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse_cut_off() const;

private:
  bool has(size_t size) { return static_cast<size_t>(m_end - m_at) >= size || fill(size); }
  bool fill(size_t size);
  void skip_space();
  void read_quoted(char quote, std::string& text);
  void read_comment(std::string& text);

  // Appends up to the first character that the test picks, and returns whether there is one.
  template <typename Stops>
  bool read_until(std::string& text, Stops stops);

  Input& m_input;
  const char* m_start = nullptr;
  const char* m_at = nullptr;
  const char* m_end = nullptr;
  int64_t m_line = 1;
};

} // namespace tresor::sources::slurmdbd
