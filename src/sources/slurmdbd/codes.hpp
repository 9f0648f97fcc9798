// What slurmdbd's numbers mean, in the words that sacct prints for them.
#pragma once

#include "slurm/reason.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tresor::sources::slurmdbd {

// Priority, Resources and so on. A reason newer than this program is its number.
std::string reason_name(int64_t code, slurm::ReasonCodes codes);

// Block, CCyclic,Pack and so on.
std::string layout_name(int64_t task_dist);

// 2.40G, High, OnDemand or Unknown.
std::string frequency_name(int64_t code);

// The tasks of a mask such as 0x7F0, as 4-10 or 1-99:2. Gives nothing if it is no mask.
std::optional<std::string> tasks_of_mask(std::string_view mask);

// 22.05 for 9728.
std::optional<std::string_view> release_of_protocol(int64_t rpc_version);

} // namespace tresor::sources::slurmdbd
