#pragma once

#include "commands/command.hpp"

namespace tresor::cli {

struct Invocation {
  const commands::Command* command = nullptr; // Null if the words asked for help or the version.
  commands::Arguments arguments;
  std::string text_to_print;
};

// The commands of a group, or with no name those at the top, by their last word.
std::vector<std::pair<std::string_view, const commands::Command*>>
commands_in_group(std::span<const commands::Command> commands, std::string_view group);

commands::Option store_option();

// The command's own, then those that the command line adds.
std::vector<commands::Option> command_line_options(const commands::Command& command);

// Throws CallError.
Invocation parse_command_line(const std::vector<commands::Command>& commands, std::vector<std::string> words);

} // namespace tresor::cli
