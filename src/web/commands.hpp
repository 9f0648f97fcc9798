#pragma once

#include "commands/command.hpp"

namespace tresor {

// serve and report. They are made from the other commands, and so are not among all_commands().
void add_web_commands(std::vector<Command>& commands);

} // namespace tresor
