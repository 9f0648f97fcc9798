#pragma once

#include "commands/command.hpp"

namespace tresor {

// Adds `manual` and `completion`, which describe the commands in the list. The list must outlive their use.
void add_manual_commands(std::vector<Command>& commands);

} // namespace tresor
