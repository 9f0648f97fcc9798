#pragma once

#include "commands/command.hpp"

namespace tresor::report {

// `tresor report`. It is made from the other commands, and so is not among all_commands().
commands::Command report_command();

} // namespace tresor::report
