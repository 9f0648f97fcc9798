// Slurm stores a job's totals and not what it had on each node. So each node gets an equal share, but no more than it
// has; what does not fit goes to the others. Billing follows the CPUs. The shares always add up to the whole.
#pragma once

#include "derive/placement.hpp"
#include "usage/dimension.hpp"

namespace tresor {

// Reads node_kinds.
std::vector<Share> shares_of_kinds(const Job& job, const Allocation& whole, const Inventory& inventory);

// The same, divided further among the nodes. Also reads node_list, and run_start if it is set.
std::vector<Share> shares_of_nodes(const Job& job, const Allocation& whole, const Inventory& inventory);

// Holds for the jobs whose nodes are of more than one kind.
Condition spans_kinds();

// Whether a host list is more than one plain name, and the same as a test on a job's.
bool names_several_nodes(std::string_view node_list);
Condition spans_nodes();

} // namespace tresor
