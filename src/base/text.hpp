#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tresor {

// Without spaces, tabs and line ends on either side.
inline std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n'); };
  while (!text.empty() && is_space(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string_view without_byte_order_mark(std::string_view text);

// Keeps empty parts, but an empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);

// The runs of characters between white space.
std::vector<std::string_view> words(std::string_view text);

// Removes and returns the text before the first separator, or all of it. Loops over a list without allocating.
inline std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view part(text.data(), end == std::string_view::npos ? text.size() : end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return part;
}

// The text before and after the first separator. Without one, the second part is empty.
inline std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
  const std::string_view first = take_until(text, separator);
  return {first, text};
}

// These fold ASCII letters only.
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);
bool starts_with_ignoring_case(std::string_view text, std::string_view prefix);

// The whole text as a decimal number, or nothing if it is not one or does not fit.
std::optional<int64_t> parse_int(std::string_view text);
std::optional<uint64_t> parse_unsigned(std::string_view text);

// 1234567 as "1,234,567".
std::string with_commas(int64_t number);

// "1 job", "1,200 jobs".
std::string counted(int64_t number, std::string_view noun);

// The length of the well-formed UTF-8 character that starts the text, or 0.
size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);
bool is_ascii(std::string_view text);

// With U+FFFD in place of each byte that is not UTF-8.
std::string repair_utf8(std::string_view text);

// Safe for a terminal: control characters and stray bytes become escapes such as \n and \x1b.
std::string printable(std::string_view text);

// For quoting input in a message: printable, in single quotes, and cut when long.
std::string in_quotes(std::string_view text);

// " Did you mean 'x'?" for the name nearest to a mistyped one, or "" if none is near.
std::string suggestion(std::string_view typed, std::span<const std::string_view> names);

// FNV-1a. Its values are stored, so it never changes.
uint64_t stable_hash(std::string_view text, uint64_t seed = 0xcbf29ce484222325);

// Lets unordered containers of strings be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

} // namespace tresor
