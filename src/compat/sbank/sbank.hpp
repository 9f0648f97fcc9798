// The command line of slurm-bank 1.4.3, over tresor's bank.
#pragma once

#include "access/context.hpp"

#include <span>
#include <string>

namespace tresor::compat::sbank {

// The arguments follow the program's name. Returns the exit code.
int run(access::Context& context, std::span<const std::string> arguments);

} // namespace tresor::compat::sbank
