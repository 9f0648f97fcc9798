#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tresor::sources {

// If the text is from a command or in a format that people take for an export: what it is, and what to import instead.
std::optional<std::string> identify_unsupported_file(std::string_view head);

// For a file that no reader recognises: how it starts, and the nearest format that tresor reads.
std::string describe_unknown_file(std::string_view head);

} // namespace tresor::sources
