// The tasks of an array that still wait, such as 4-40:2,50.
#pragma once

#include <cstdint>
#include <string_view>

namespace tresor::slurm {

bool lists_task(std::string_view tasks, int64_t task);

} // namespace tresor::slurm
