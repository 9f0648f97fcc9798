#pragma once

#include "commands/command.hpp"

namespace tresor::cli {

// Runs the words of a command line, the program's name first, and returns the exit code. Errors are printed.
int run_program(std::vector<std::string> words, std::vector<commands::Command> commands);

} // namespace tresor::cli
