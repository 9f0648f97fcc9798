#pragma once

#include "commands/command.hpp"

#include <span>

namespace tresor {

// A stand-in for another program, which parses its arguments in that program's way.
struct DropIn {
  std::string_view name;
  std::string_view summary;

  // The arguments follow the program's name. Returns the exit code.
  int (*run)(Context& context, std::span<const std::string> arguments);

  Audience audience = Audience::administrators;
};

// Runs the words of a command line, the program's name first, and returns the exit code. Errors are printed.
int run_program(std::vector<std::string> words, std::vector<Command> commands, std::span<const DropIn> drop_ins);

} // namespace tresor
