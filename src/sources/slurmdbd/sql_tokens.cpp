#include "sources/slurmdbd/sql_tokens.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::sources::slurmdbd {
namespace {

// Signs and points are included so that a number is one word.
constexpr auto k_in_word = [] {
  std::array<bool, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte >= 0x80 ||
                  std::string_view("_$@.+-").contains(static_cast<char>(byte));
  }
  return table;
}();

bool in_word(char character) {
  return k_in_word[static_cast<unsigned char>(character)];
}

bool is_space(char character) {
  return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

char unescaped(char letter) {
  switch (letter) {
  case '0':
    return '\0';
  case 'b':
    return '\b';
  case 'n':
    return '\n';
  case 'r':
    return '\r';
  case 't':
    return '\t';
  case 'Z':
    return '\x1a';
  default:
    return letter;
  }
}

} // namespace

bool SqlTokens::fill(size_t size) {
  m_input.skip(static_cast<size_t>(m_at - m_start));
  const std::string_view buffered = m_input.peek(size);
  m_start = m_at = buffered.begin();
  m_end = buffered.end();
  return buffered.size() >= size;
}

template <typename Stops>
bool SqlTokens::read_until(std::string& text, Stops stops) {
  while (has(1)) {
    const char* stop = m_at;
    while (stop != m_end && !stops(*stop)) {
      ++stop;
    }
    text.append(m_at, static_cast<size_t>(stop - m_at));
    m_at = stop;
    if (text.size() > k_longest_token) {
      refuse(fmt::format("a row or comment is longer than {} MiB", k_longest_token >> 20));
    }
    if (stop != m_end) {
      return true;
    }
  }
  return false;
}

void SqlTokens::skip_space() {
  while (has(1)) {
    if (is_space(*m_at)) {
      m_line += *m_at++ == '\n' ? 1 : 0;
    } else if (*m_at == '#' || (*m_at == '-' && has(2) && m_at[1] == '-' && (!has(3) || is_space(m_at[2])))) {
      rest_of_line();
    } else {
      return;
    }
  }
}

std::string SqlTokens::rest_of_line() {
  std::string text;
  read_until(text, [](char character) { return character == '\n'; });
  return text;
}

bool SqlTokens::take(char symbol) {
  if (m_at == m_end || *m_at != symbol) {
    skip_space();
  }
  const bool is_next = has(1) && *m_at == symbol;
  m_at += is_next ? 1 : 0;
  return is_next;
}

SqlTokens::Kind SqlTokens::next(std::string& text) {
  skip_space();
  if (!has(1)) {
    return Kind::end;
  }
  if (in_word(*m_at)) {
    read_until(text, [](char character) { return !in_word(character); });
    return Kind::word;
  }
  const char first = *m_at++;
  if (first == '\'' || first == '`' || first == '"') {
    read_quoted(first, text);
    return first == '\'' ? Kind::string : Kind::name;
  }
  if (first == '/' && has(1) && *m_at == '*') {
    ++m_at;
    read_comment(text);
    return Kind::comment;
  }
  text.push_back(first);
  return Kind::symbol;
}

void SqlTokens::read_quoted(char quote, std::string& text) {
  const char escape = quote == '`' ? quote : '\\';
  while (read_until(text,
                    [=](char character) { return character == quote || character == escape || character == '\n'; })) {
    const char stop = *m_at++;
    if (stop == '\n') {
      ++m_line;
      text.push_back(stop);
    } else if (stop == quote && (!has(1) || *m_at != quote)) {
      return;
    } else if (has(1)) {
      const char letter = *m_at++;
      m_line += letter == '\n' ? 1 : 0;
      text.append(letter == '%' || letter == '_' ? "\\" : "").push_back(unescaped(letter));
    }
  }
  refuse_cut_off();
}

void SqlTokens::read_comment(std::string& text) {
  while (read_until(text, [](char character) { return character == '*' || character == '\n'; })) {
    const char stop = *m_at++;
    if (stop == '*' && has(1) && *m_at == '/') {
      ++m_at;
      return;
    }
    m_line += stop == '\n' ? 1 : 0;
    text.push_back(stop);
  }
  refuse_cut_off();
}

void SqlTokens::refuse(std::string_view cause) const {
  throw Error("{}:{}: {}", m_input.name(), m_line, cause);
}

void SqlTokens::refuse_cut_off() const {
  refuse("the dump is cut off here; make or copy it again");
}

} // namespace tresor::sources::slurmdbd
