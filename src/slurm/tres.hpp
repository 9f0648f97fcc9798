// Lists of trackable resources in the form that tresor stores: "billing=8,cpu=8,gres/gpu=1,mem=4096,node=1".
// Counts are whole numbers: memory in MiB in allocations and requests; in measurements, CPU time in milliseconds and
// sizes in bytes. Entries are sorted as whole strings, as sacct sorts them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

constexpr std::string_view k_gpu = "gres/gpu";
constexpr std::string_view k_typed_gpu_prefix = "gres/gpu:";

struct TresEntry {
  std::string_view name;
  int64_t count = 0;
};

// Removes and returns the first entry of a list that is not empty.
TresEntry take_tres(std::string_view& list);
std::vector<TresEntry> tres_entries(std::string_view list);
std::optional<int64_t> tres_count(std::string_view list, std::string_view name);

// The stored form of the entries.
std::string format_tres(std::vector<TresEntry> entries);

// gres/gpu, else the sum of the typed entries, else nothing. Shards and MPS are not GPUs.
std::optional<int64_t> gpu_count(std::string_view list);

} // namespace tresor::slurm
