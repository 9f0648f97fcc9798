#include "compat/sacct/json_text.hpp"

#include <cstring>

#include <fmt/compile.h>

// A day of jobs is millions of short lines, so each is written through a pointer, after one check for room.

namespace tresor::compat::sacct {
namespace {

constexpr std::string_view k_next_line = "\n                               ";
constexpr size_t k_longest_escape = 6;
constexpr size_t k_line_room = k_next_line.size() + 32; // With punctuation and a number.

char* put(char* out, std::string_view text) {
  return std::ranges::copy(text, out).out;
}

char* put_escaped(char* out, std::string_view text) {
  constexpr std::string_view k_special = "\"\\/\b\f\n\r\t";
  constexpr std::string_view k_letters = "\"\\/bfnrt";
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\' && byte != '/') {
      *out++ = byte;
    } else if (const size_t known = k_special.find(byte); known != std::string_view::npos) {
      *out++ = '\\';
      *out++ = k_letters[known];
    } else {
      out = fmt::format_to(out, "\\u{:04x}", static_cast<int>(byte));
    }
  }
  return out;
}

// Copies of a fixed size need no call.
char* put_short(char* out, std::string_view text) {
  const size_t size = text.size();
  if (size >= 4 && size <= 8) {
    std::memcpy(out, text.data(), 4);
    std::memcpy(out + size - 4, text.data() + size - 4, 4);
    return out + size;
  }
  return put(out, text);
}

} // namespace

char* JsonText::room(size_t size) {
  if (m_buffer.size() - m_used < size + k_line_room) {
    m_buffer.resize(m_used + size + k_line_room + BackgroundOutput::k_block_size / 4);
  }
  return m_buffer.data() + m_used;
}

char* JsonText::next_line(char* out) const {
  put(out, k_next_line);
  return out + 1 + (2 * m_depth);
}

char* JsonText::begin(std::string_view key, size_t value_size) {
  char* out = room(key.size() + value_size);
  if (m_depth > 0) {
    *out = ',';
    out = next_line(out + (m_is_first ? 0 : 1));
  }
  m_is_first = false;
  return key.empty() ? out : put(put_short(put(out, "\""), key), "\": ");
}

void JsonText::open(std::string_view key, char bracket) {
  end(put(begin(key), {&bracket, 1}));
  m_is_first = true;
  ++m_depth;
}

void JsonText::close(char bracket) {
  --m_depth;
  end(put(!m_is_first || m_is_early ? next_line(room(0)) : room(0), {&bracket, 1}));
  m_is_first = false;
  if (m_used >= BackgroundOutput::k_block_size && !m_holds) {
    m_output.send(m_buffer, std::exchange(m_used, 0));
  }
}

void JsonText::text(std::string_view key, const Text& value) {
  end(value ? put(put_escaped(put(begin(key, value->size() * k_longest_escape), "\""), *value), "\"")
            : put(begin(key), "null"));
}

void JsonText::number(std::string_view key, const Int& value) {
  end(value ? fmt::format_to(begin(key), FMT_COMPILE("{}"), *value) : put(begin(key), "null"));
}

void JsonText::flag(std::string_view key, bool value) {
  end(put(begin(key), value ? "true" : "false"));
}

void JsonText::repeat(std::string_view elements) {
  end(put(room(elements.size()), elements));
  m_is_first = elements.empty();
}

void JsonText::flush() {
  m_output.finish({m_buffer.data(), std::exchange(m_used, 0)});
}

void JsonText::finish() {
  end(put(room(0), m_is_early ? "" : "\n"));
  flush();
}

void JsonText::follow(const JsonText& other) {
  m_holds = true;
  m_depth = other.m_depth;
  m_is_first = other.m_is_first;
}

} // namespace tresor::compat::sacct
