#include "compat/sacct/json_text.hpp"

#include "compat/sacct/values.hpp"
#include "output/console.hpp"

namespace tresor::compat::sacct {
namespace {

constexpr size_t k_flush_bytes = size_t{60} * 1024;
constexpr std::string_view k_next_line = ",\n                                ";

void append_escaped(std::string& out, std::string_view text) {
  constexpr std::string_view k_special = "\"\\/\b\f\n\r\t";
  constexpr std::string_view k_letters = "\"\\/bfnrt";
  const auto is_special = [](char byte) {
    return static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\' || byte == '/';
  };
  for (const char* place = text.begin();;) {
    const char* special = std::find_if(place, text.end(), is_special);
    out.append(place, special);
    if (special == text.end()) {
      return;
    }
    if (const size_t known = k_special.find(*special); known != std::string_view::npos) {
      out.append(1, '\\').append(1, k_letters[known]);
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(*special));
    }
    place = special + 1;
  }
}

} // namespace

void JsonText::begin(std::string_view key) {
  if (m_depth > 0) {
    m_buffer += k_next_line.substr(0, 2 + 2 * m_depth).substr(m_is_first ? 1 : 0);
  }
  m_is_first = false;
  if (!key.empty()) {
    m_buffer += '"';
    m_buffer += key;
    m_buffer += "\": ";
  }
}

void JsonText::open(std::string_view key, char bracket) {
  begin(key);
  m_buffer += bracket;
  m_is_first = true;
  ++m_depth;
}

void JsonText::close(char bracket) {
  --m_depth;
  if (!m_is_first || m_is_early) {
    m_buffer += k_next_line.substr(1, 1 + 2 * m_depth);
  }
  m_buffer += bracket;
  m_is_first = false;
  if (m_buffer.size() >= k_flush_bytes) {
    write_output(m_buffer);
    m_buffer.clear();
  }
}

void JsonText::text(std::string_view key, const Text& value) {
  begin(key);
  if (value) {
    m_buffer += '"';
    append_escaped(m_buffer, *value);
    m_buffer += '"';
  } else {
    m_buffer += "null";
  }
}

void JsonText::number(std::string_view key, const Int& value) {
  begin(key);
  if (value) {
    append_number(m_buffer, *value);
  } else {
    m_buffer += "null";
  }
}

void JsonText::flag(std::string_view key, bool value) {
  begin(key);
  m_buffer += value ? "true" : "false";
}

void JsonText::finish() {
  m_buffer += m_is_early ? "" : "\n";
  write_output(m_buffer);
}

} // namespace tresor::compat::sacct
