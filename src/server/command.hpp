#pragma once

#include "commands/command.hpp"

namespace tresor::server {

// `tresor serve`. It is made from the other commands, and so is not among all_commands().
commands::Command serve_command();

} // namespace tresor::server
