#include "base/json_writer.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/compile.h>

// A day of jobs is millions of short values, so each is written through a pointer, after one check for room.

namespace tresor {
namespace {

constexpr std::string_view k_indented_line = "\n                               ";
constexpr size_t k_longest_escape = 6;
constexpr size_t k_room_for_value = k_indented_line.size() + 40; // With punctuation and a number.

char* put_bytes(char* out, std::string_view text) {
  return std::ranges::copy(text, out).out;
}

// Copies of a fixed size need no call.
char* put_short(char* out, std::string_view text) {
  const size_t size = text.size();
  if (size >= 4 && size <= 8) {
    std::memcpy(out, text.data(), 4);
    std::memcpy(out + size - 4, text.data() + size - 4, 4);
    return out + size;
  }
  return put_bytes(out, text);
}

char* put_escaped_as_slurm(char* out, std::string_view text) {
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

char* put_escaped(char* out, std::string_view text) {
  while (!text.empty()) {
    const char byte = text.front();
    size_t length = 1;
    if (byte == '"' || byte == '\\') {
      *out++ = '\\';
      *out++ = byte;
    } else if (byte >= ' ' && byte < 0x7f) {
      *out++ = byte;
    } else if (const size_t whole = utf8_length(text); whole == 0) {
      out = put_bytes(out, "\\ufffd");
    } else {
      length = whole;
      const auto last = static_cast<unsigned char>(text[length - 1]);
      const bool is_control = length == 1 || (byte == '\xc2' && last < 0xa0);
      out = is_control ? fmt::format_to(out, "\\u{:04x}", last) : put_bytes(out, text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return out;
}

} // namespace

char* JsonWriter::room(size_t size) {
  if (m_buffer.size() - m_used < size + k_room_for_value) {
    m_buffer.resize(m_used + (m_used / 4) + size + k_room_for_value);
  }
  return m_buffer.data() + m_used;
}

char* JsonWriter::next_line(char* out) const {
  if (!m_style.is_indented) {
    return out;
  }
  put_bytes(out, k_indented_line);
  return out + std::min(1 + (2 * m_depth), k_indented_line.size());
}

char* JsonWriter::begin(std::string_view key, size_t value_size) {
  char* out = room((key.size() * k_longest_escape) + value_size);
  if (m_depth > 0) {
    *out = ',';
    out = next_line(out + (m_is_first ? 0 : 1));
  }
  m_is_first = false;
  if (key.empty()) {
    return out;
  }
  *out++ = '"';
  out = put_bytes(m_style.escapes_as_slurm ? put_short(out, key) : put_escaped(out, key), "\": ");
  return m_style.is_indented ? out : out - 1;
}

void JsonWriter::open(std::string_view key, char bracket) {
  end(put_bytes(begin(key), {&bracket, 1}));
  m_is_first = true;
  ++m_depth;
}

void JsonWriter::close(char bracket) {
  --m_depth;
  end(put_bytes(!m_is_first || m_style.breaks_empty_brackets ? next_line(room(0)) : room(0), {&bracket, 1}));
  m_is_first = false;
  on_closed();
}

void JsonWriter::text(std::string_view key, const std::optional<std::string_view>& value) {
  if (!value) {
    null(key);
    return;
  }
  char* out = put_bytes(begin(key, value->size() * k_longest_escape), "\"");
  end(put_bytes(m_style.escapes_as_slurm ? put_escaped_as_slurm(out, *value) : put_escaped(out, *value), "\""));
}

void JsonWriter::number(std::string_view key, const std::optional<int64_t>& value) {
  end(value ? fmt::format_to(begin(key), FMT_COMPILE("{}"), *value) : put_bytes(begin(key), "null"));
}

void JsonWriter::real(std::string_view key, double value) {
  end(std::isfinite(value) ? fmt::format_to(begin(key), "{}", value) : put_bytes(begin(key), "null"));
}

void JsonWriter::texts(std::string_view key, std::span<const std::string> values) {
  array(key, [&] {
    for (const std::string& value : values) {
      text("", value);
    }
  });
}

void JsonWriter::raw(std::string_view key, std::string_view json) {
  end(put_short(begin(key, json.size()), json));
}

void JsonWriter::append(std::string_view bytes) {
  end(put_bytes(room(bytes.size()), bytes));
  m_is_first = m_is_first && bytes.empty();
}

void JsonWriter::continue_from(const JsonWriter& other) {
  m_depth = other.m_depth;
  m_is_first = other.m_is_first;
}

} // namespace tresor
