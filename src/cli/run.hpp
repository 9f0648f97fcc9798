#pragma once

#include "commands/command.hpp"

#include <functional>
#include <span>

namespace tresor {

// A stand-in for another program, which parses its arguments in that program's way.
struct DropIn {
  std::string_view name;
  std::string_view summary;

  // Opens the store itself, so that its help needs none.
  int (*run)(std::span<const std::string> arguments, const std::function<Site()>& open_site);

  // In place of `run`, for one that also works in a store without jobs.
  int (*run_in_store)(std::span<const std::string> arguments, const Path& store, const Settings& settings) = nullptr;
};

// Runs the words of a command line, the program's name first, and returns the exit code. Errors are printed.
int run_program(std::vector<std::string> words, std::vector<Command> commands, std::span<const DropIn> drop_ins);

} // namespace tresor
