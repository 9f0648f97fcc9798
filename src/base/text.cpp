#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include <fmt/format.h>
#include <simdjson.h>
#include <unicode/utf8.h>

namespace tresor {
namespace {

constexpr std::string_view k_white_space = " \t\r\n";

char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
}
char to_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter;
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < right.size(); ++i) {
      const size_t replaced = diagonal + (to_lower(letter) == to_lower(right[i]) ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

// C1 controls, and the marks that reverse the direction of the text after them.
bool is_wide_control(std::string_view character) {
  return (character >= "\u0080" && character <= "\u009f") ||
         (character.starts_with("\xe2\x80") && character.substr(2) >= "\xa8" && character.substr(2) <= "\xae") ||
         (character.starts_with("\xe2\x81") && character.substr(2) >= "\xa6" && character.substr(2) <= "\xa9");
}

} // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view k_mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(k_mark) ? k_mark.size() : 0);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  const bool ends_empty = text.ends_with(separator);
  while (!text.empty()) {
    parts.push_back(take_until(text, separator));
  }
  if (ends_empty) {
    parts.emplace_back("");
  }
  return parts;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (size_t start = text.find_first_not_of(k_white_space); start != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(k_white_space, start), text.size());
    found.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(k_white_space, end);
  }
  return found;
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_upper);
  return result;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

bool starts_with_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

std::optional<int64_t> parse_int(std::string_view text) {
  return parse_whole<int64_t>(text);
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  return parse_whole<uint64_t>(text);
}

std::string with_commas(int64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

size_t utf8_length(std::string_view text) {
  if (text.empty()) {
    return 0;
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto available = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  int32_t length = 0;
  UChar32 character = 0;
  U8_NEXT(bytes, length, available, character); // NOLINT(bugprone-inc-dec-in-conditions): in ICU's macro
  return character < 0 ? 0 : static_cast<size_t>(length);
}

bool is_ascii(std::string_view text) {
  // The last word overlaps the others, since a loop over the odd bytes would often be mispredicted.
  uint64_t all_bits = 0;
  const auto add_words = [&]<typename Word>(Word word) {
    for (size_t place = 0; place + sizeof word < text.size(); place += sizeof word) {
      std::memcpy(&word, &text[place], sizeof word);
      all_bits |= word;
    }
    std::memcpy(&word, &text[text.size() - sizeof word], sizeof word);
    all_bits |= word;
  };
  if (text.size() >= sizeof(uint64_t)) {
    add_words(uint64_t{0});
  } else if (text.size() >= sizeof(uint32_t)) {
    add_words(uint32_t{0});
  } else if (!text.empty()) {
    add_words(uint8_t{0});
  }
  return (all_bits & 0x8080'8080'8080'8080) == 0;
}

bool is_utf8(std::string_view text) {
  // Most texts are a few letters of ASCII, for which the call into the library costs more than the test.
  return is_ascii(text) || simdjson::validate_utf8(text.data(), text.size());
}

std::string repair_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    result += length == 0 ? std::string_view("\ufffd") : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(character.size());
    if (length == 1 ? character[0] >= ' ' && character[0] != 0x7f : length > 1 && !is_wide_control(character)) {
      result += character;
    } else if (const size_t named = std::string_view("\n\r\t").find(character); named != std::string_view::npos) {
      result += {'\\', "nrt"[named]};
    } else {
      for (const char byte : character) {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t k_longest = 80;
  return fmt::format("'{}{}'", printable(text.substr(0, k_longest)), text.size() > k_longest ? "..." : "");
}

std::string suggestion(std::string_view typed, std::span<const std::string_view> names) {
  constexpr size_t k_longest_name = 64;
  typed = typed.substr(0, k_longest_name);
  std::string_view nearest;
  size_t least = typed.size() / 3 + 2;
  for (const std::string_view name : names) {
    const bool abbreviates = typed.size() >= 3 && starts_with_ignoring_case(name, typed);
    const size_t distance = std::min(edit_distance(typed, name), abbreviates ? 2 : least);
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest.empty() ? "" : fmt::format(" Did you mean '{}'?", nearest);
}

uint64_t stable_hash(std::string_view text, uint64_t seed) {
  for (const char byte : text) {
    seed = (seed ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return seed;
}

} // namespace tresor
