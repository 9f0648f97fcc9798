#pragma once

#include "commands/command.hpp"

namespace tresor::cli {

struct TaskCommands {
  std::string_view title;
  std::vector<const commands::Command*> commands;
};

// The top-level commands, in the order of --help and the man page.
std::vector<TaskCommands> group_by_task(std::span<const commands::Command> commands);

// The names of the commands at the top, grouped by task, on two lines for each task.
std::string commands_by_task(std::span<const commands::Command> commands);

} // namespace tresor::cli
