#pragma once

#include "commands/command.hpp"

namespace tresor {

struct Invocation {
  const Command* command = nullptr; // Null if the words asked for help or the version.
  Arguments arguments;
  std::string text_to_print;
};

// The commands of a group, or with no name those at the top, by their last word.
std::vector<std::pair<std::string_view, const Command*>> commands_in_group(std::span<const Command> commands,
                                                                           std::string_view group);

Option store_option();

// The command's own, then those that the command line adds.
std::vector<Option> command_line_options(const Command& command);

// Throws CallError.
Invocation parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

} // namespace tresor
