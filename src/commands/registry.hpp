// Each file of commands has one function here, which all_commands() calls.
#pragma once

#include "commands/command.hpp"

namespace tresor {

// Getting data in.

// Jobs and usage.

// Hardware and health.
void add_hardware_commands(std::vector<Command>& commands);
void add_health_commands(std::vector<Command>& commands);

// Budgets.

// The store.

} // namespace tresor
