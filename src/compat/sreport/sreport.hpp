#pragma once

#include "usage/selection.hpp"

#include <functional>
#include <span>
#include <string>

namespace tresor::compat {

// Stands in for Slurm's sreport, and returns its exit code. The arguments are those after the program's name.
int run_sreport(std::span<const std::string> arguments, const std::function<Site()>& open_site);

} // namespace tresor::compat
