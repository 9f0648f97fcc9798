// Slurm stores a job's totals and not what it had on each node. So each node gets an equal share, but no more than it
// has; what does not fit goes to the others. A resource that nodes have no capacity of, such as billing,
// follows the CPUs. The shares always add up to the whole.
#pragma once

#include "derive/placement.hpp"
#include "usage/query/dimension.hpp"

namespace tresor::usage {

// A resource of which each node has a fixed amount.
struct NodeCapacity {
  std::string_view tres;
  int64_t model::Allocation::* count = nullptr;
  int64_t derive::Hardware::* capacity = nullptr;
};

inline constexpr auto k_node_capacities = std::to_array<NodeCapacity>({
    {.tres = "cpu", .count = &model::Allocation::cpus, .capacity = &derive::Hardware::cpus},
    {.tres = "mem", .count = &model::Allocation::mem_mib, .capacity = &derive::Hardware::mem_mib},
    {.tres = "gres/gpu", .count = &model::Allocation::gpus, .capacity = &derive::Hardware::gpus},
});

// Divides a job among the kinds of node that it ran on. Reads node_kinds.
std::vector<Share> shares_of_kinds(const model::Job& job, const model::Allocation& whole,
                                   const derive::Inventory& inventory);

// Divides a job among its single nodes. Reads node_kinds, node_list, and run_start if it is set.
std::vector<Share> shares_of_nodes(const model::Job& job, const model::Allocation& whole,
                                   const derive::Inventory& inventory);

// Holds for the jobs whose nodes are of more than one kind.
store::Condition spans_kinds();

// Whether a host list names more than one node; and a condition for the jobs whose list does.
bool names_several_nodes(std::string_view node_list);
store::Condition spans_nodes();

// Removes one node's part from the amount that is left for so many nodes of a kind, and returns it.
inline int64_t take_even_part(int64_t& left, int64_t nodes) {
  const int64_t part = (left + nodes - 1) / nodes;
  left -= part;
  return part;
}

} // namespace tresor::usage
