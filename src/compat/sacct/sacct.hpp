// A stand-in for Slurm's sacct, as of 20.02 to 26.05.
#pragma once

#include "access/context.hpp"

#include <span>
#include <string>

namespace tresor::compat {

// The arguments follow the program's name. Returns the exit code, which is 1 for every failure, as sacct's is.
int run_sacct(access::Context& context, std::span<const std::string> arguments);

} // namespace tresor::compat
