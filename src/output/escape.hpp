#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace tresor::output {

// Returns the text with each of the listed characters replaced.
std::string escape_characters(std::string_view text, std::initializer_list<std::pair<char, std::string_view>> escapes);

} // namespace tresor::output
