// Slurm's host lists, such as gpu[001,003-004],r[1-2]n[1-4], as of 17.02 to 26.05.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

// Several times the largest machine.
constexpr size_t k_most_hosts = 1'000'000;

// The names in order, duplicates kept. "None assigned" and "(null)" have none. Gives nothing for a malformed list,
// and at once for one of more than k_most_hosts names.
std::optional<std::vector<std::string>> expand_hostlist(std::string_view list);

// Folds neighbours that differ in a trailing number into ranges.
std::string compress_hostlist(std::span<const std::string> hosts);

} // namespace tresor::slurm
