#pragma once

#include <span>
#include <string_view>

namespace tresor::slurm {

// Slurm 25.11 gave the code of FrontEndDown to NvidiaImexChannels.
enum class ReasonCodes { before_25_11, since_25_11 };

// Why a job waits, as sacct prints it, in the order of slurmdbd's codes from 0.
std::span<const std::string_view> reasons(ReasonCodes codes);

} // namespace tresor::slurm
