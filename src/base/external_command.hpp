// Finds a program that tresor also stands in for, without finding tresor.
#pragma once

#include "base/file.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tresor {

// Set this to 1 for such a program. A drop-in that sees it refuses, so that tresor never takes its own answer for
// Slurm's, whatever a wrapper script does.
constexpr auto k_called_by_tresor = "TRESOR_CALLED_BY_TRESOR";

// Every program of this name on the PATH, in its order.
std::vector<Path> programs_on_path(const std::string& name);

// The first program of this name on the PATH that is not tresor: no link to it, copy of it or script that runs it.
std::optional<std::string> find_external_command(const std::string& name);

} // namespace tresor
