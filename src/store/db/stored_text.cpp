#include "store/db/stored_text.hpp"

#include "base/text.hpp"

namespace tresor::store {
namespace {

constexpr size_t k_escape_size = 4;

bool starts_with_escape(std::string_view text) {
  return text.size() >= k_escape_size && (text.starts_with("\xf4\x8f\xba") || text.starts_with("\xf4\x8f\xbb"));
}

} // namespace

bool needs_escaping(std::string_view text) {
  return !is_ascii(text) && (!is_utf8(text) || may_hold_escapes(text));
}

std::string escape_stray_bytes(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = starts_with_escape(text) ? 0 : utf8_length(text);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(text[0]);
      result += {'\xf4', '\x8f', static_cast<char>(0xb8 | (byte >> 6)), static_cast<char>(0x80 | (byte & 0x3f))};
    }
    result += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

std::string unescape_stray_bytes(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const bool is_escape = starts_with_escape(text);
    result += is_escape ? static_cast<char>(((text[2] & 0x03) << 6) | (text[3] & 0x3f)) : text[0];
    text.remove_prefix(is_escape ? k_escape_size : 1);
  }
  return result;
}

} // namespace tresor::store
