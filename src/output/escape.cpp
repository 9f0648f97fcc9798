#include "output/escape.hpp"

#include <algorithm>

namespace tresor::output {

std::string escape_characters(std::string_view text, std::initializer_list<std::pair<char, std::string_view>> escapes) {
  std::string result;
  for (const char letter : text) {
    const auto* escape = std::ranges::find(escapes, letter, &std::pair<char, std::string_view>::first);
    result += escape != escapes.end() ? escape->second : std::string_view(&letter, 1);
  }
  return result;
}

} // namespace tresor::output
