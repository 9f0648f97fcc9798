#include "commands/registry.hpp"

namespace tresor {

std::vector<Command> all_commands() {
  std::vector<Command> commands;

  // Getting data in.

  // Jobs and usage.

  // Hardware and health.
  add_hardware_commands(commands);
  add_health_commands(commands);

  // Budgets.

  // The store.

  return commands;
}

} // namespace tresor
