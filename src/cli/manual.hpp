#pragma once

#include "commands/command.hpp"

namespace tresor::cli {

// Adds `manual` and `completion`, which describe the commands in the list. The list must outlive their use.
void add_manual_commands(std::vector<commands::Command>& commands);

} // namespace tresor::cli
