// A stand-in for Slurm's sacct, as of 20.02 to 26.05.
#pragma once

#include "usage/selection.hpp"

#include <functional>
#include <span>
#include <string>

namespace tresor::compat {

// The arguments follow the program's name. Returns the exit code, which is 1 for every failure, as sacct's is.
int run_sacct(std::span<const std::string> arguments, const std::function<Site()>& open_site);

} // namespace tresor::compat
