#pragma once

#include <string_view>

namespace tresor::slurm {

// For a number, size, duration or date that its parser refused: whether it is well formed but negative or far too
// large, as a counter that wrapped around prints. Such a value is unknown, and the rest of its record is good.
bool is_out_of_range(std::string_view text);

} // namespace tresor::slurm
