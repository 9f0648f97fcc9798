#pragma once

#include <span>
#include <string_view>

namespace tresor::slurm {

// Why a job waits, as sacct prints it, in the order of slurmdbd's codes from 0.
std::span<const std::string_view> reasons();

} // namespace tresor::slurm
