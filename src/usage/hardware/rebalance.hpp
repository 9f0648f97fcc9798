// A job on several nodes is shared equally among them, which can overfill one node while another has room. That is an
// error of the estimate, and no oversubscription.
#pragma once

#include "model/coverage.hpp"
#include "usage/hardware/holdings.hpp"

#include <set>

namespace tresor::usage {

// Where and when estimates overfill a node.
struct Overfill {
  std::set<std::string> nodes;
  model::Coverage times;

  // Without the holdings that lie outside those times. They are mostly a tiny part of the slice.
  NodeLoad load_of(const Holdings& holdings, std::string_view node) const;
};

// Moves what overfills the nodes to other nodes of the same jobs, as far as those have room at that moment. Returns
// the moves, as holdings that take from one node and add to another. The holdings must have been read without tags.
std::map<std::string, std::vector<Holding>> rebalance(const Holdings& holdings, const GpuSplit& gpus,
                                                      const Overfill& overfill);

} // namespace tresor::usage
