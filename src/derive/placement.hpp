// The hardware that a job ran on.
#pragma once

#include "base/arena.hpp"
#include "derive/inventory.hpp"
#include "slurm/constraint.hpp"

namespace tresor::derive {

struct KindCount {
  const Hardware* hardware = nullptr; // Null for nodes that nothing describes.
  int64_t nodes = 0;
};

// Sets node_kinds and features_used from the job's nodes as they were at its start. Needs run_start.
void derive_placement(model::Job& job, const Inventory& inventory, Arena& arena);

// Reads Job::node_kinds. A job on one kind has all its nodes there, and that number is not in the text.
std::vector<KindCount> parse_node_kinds(std::string_view text, int64_t all_nodes, const Inventory& inventory);

// By the nodes' active features. All their hardware must be known.
bool is_met(const slurm::Constraint& constraint, std::span<const KindCount> kinds);

} // namespace tresor::derive
