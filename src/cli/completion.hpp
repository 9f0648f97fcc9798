// Scripts that complete commands, options and their choices, made from the commands' definitions.
#pragma once

#include "commands/command.hpp"

#include <span>

namespace tresor::cli {

std::string bash_completion(std::span<const commands::Command> commands);
std::string zsh_completion(std::span<const commands::Command> commands);

} // namespace tresor::cli
