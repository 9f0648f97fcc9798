#pragma once

#include "access/context.hpp"

#include <span>
#include <string>

namespace tresor::compat {

// Stands in for Slurm's sreport, and returns its exit code. The arguments are those after the program's name.
int run_sreport(access::Context& context, std::span<const std::string> arguments);

} // namespace tresor::compat
