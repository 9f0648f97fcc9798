#include "sources/sacct_json/cursor.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::sources::sacct_json {
namespace {

constexpr std::string_view k_cut_off = "the JSON ends early, so the file is cut off";

bool is_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
}

// Finds where a value ends, over as many calls as it takes for its text to arrive.
class ValueEnd {
public:
  bool find(std::string_view text) {
    for (; size < text.size(); ++size) {
      const char letter = text[size];
      if (m_in_string) {
        size += letter == '\\' ? 1 : 0;
        m_in_string = letter != '"';
      } else if (m_depth == 0 &&
                 (letter == ',' || letter == ':' || letter == '}' || letter == ']' || is_space(letter))) {
        return true;
      } else if (letter == '"') {
        m_in_string = true;
      } else if (letter == '{' || letter == '[') {
        ++m_depth;
      } else if ((letter == '}' || letter == ']') && --m_depth == 0) {
        ++size;
        return true;
      }
      lines += letter == '\n' ? 1 : 0;
    }
    return false;
  }

  size_t size = 0;
  int64_t lines = 0;

private:
  size_t m_depth = 0;
  bool m_in_string = false;
};

} // namespace

std::optional<char> Cursor::peek() {
  for (std::string_view text = m_input.peek(1); !text.empty(); text = m_input.peek(1)) {
    size_t spaces = 0;
    for (; spaces < text.size() && is_space(text[spaces]); ++spaces) {
      m_line += text[spaces] == '\n' ? 1 : 0;
    }
    m_input.skip(spaces);
    if (spaces < text.size()) {
      return text[spaces];
    }
  }
  return std::nullopt;
}

char Cursor::peek_within() {
  const auto next = peek();
  if (!next) {
    fail(k_cut_off);
  }
  return *next;
}

void Cursor::expect(char bracket) {
  if (peek_within() != bracket) {
    fail(fmt::format("the JSON has {} where '{}' belongs",
                     in_quotes(split_once(m_input.peek(1).substr(0, 20), '\n').first), bracket));
  }
  m_input.skip(1);
}

bool Cursor::skip_line_if(bool (*test)(std::string_view line)) {
  constexpr size_t k_longest = 1024;
  const std::string_view line = split_once(m_input.peek(k_longest).substr(0, k_longest), '\n').first;
  if (line.size() == k_longest || !test(line)) {
    return false;
  }
  m_input.skip(line.size());
  return true;
}

bool Cursor::has_item(char closing_bracket, bool is_first) {
  if (peek_within() == closing_bracket) {
    m_input.skip(1);
    return false;
  }
  if (!is_first) {
    expect(',');
  }
  return true;
}

std::string Cursor::take_key() {
  if (peek_within() != '"') {
    expect('"');
  }
  std::string key(take_value());
  expect(':');
  return key;
}

std::string_view Cursor::take_value() {
  peek_within();
  ValueEnd end;
  for (size_t searched = 0;;) {
    const std::string_view text = m_input.peek(searched + 1);
    if (end.find(text)) {
      m_input.skip(end.size);
      m_line += end.lines;
      return text.substr(0, end.size);
    }
    if (text.size() > k_largest_value) {
      fail(fmt::format("the value is larger than {} MiB", k_largest_value >> 20));
    }
    if (text.size() == searched) {
      m_line += end.lines;
      fail(k_cut_off);
    }
    searched = text.size();
  }
}

void Cursor::fail(std::string_view cause) const {
  throw Error("{}:{}: {}", m_input.name(), m_line, cause);
}

} // namespace tresor::sources::sacct_json
