#include "usage/hardware/rebalance.hpp"

#include "slurm/hostlist.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// These bound the work on a cluster that really is oversubscribed, where no search finds room.
constexpr size_t k_most_nodes_passed_through = 32;
constexpr int64_t k_most_nodes_examined = 5'000'000;

// A number that changes over time.
class StepFunction {
public:
  // Lowers `until` to the next moment at which it may change.
  int64_t at(Instant moment, Instant& until) const {
    const auto next = m_values.upper_bound(moment);
    until = next != m_values.end() ? std::min(until, next->first) : until;
    return std::prev(next)->second;
  }

  void add(Window span, int64_t amount) {
    const auto end = cut_at(span.to);
    for (auto step = cut_at(span.from); step != end; ++step) {
      step->second += amount;
    }
  }

private:
  std::map<Instant, int64_t>::iterator cut_at(Instant moment) {
    const auto next = m_values.upper_bound(moment);
    return m_values.emplace_hint(next, moment, std::prev(next)->second);
  }

  std::map<Instant, int64_t> m_values{{k_min_time, 0}};
};

// Finds the moves of one resource, as augmenting paths. Each moment is decided by that moment's jobs alone, so that any
// window gives the same result.
class Rebalancer {
public:
  using Moves = std::map<std::string, std::vector<Holding>>;

  Rebalancer(const Holdings& holdings, const Overfill& overfill, const GpuSplit& gpus, int64_t NodeAmounts::* resource,
             Moves& moves)
      : m_holdings(holdings), m_overfill(overfill), m_gpus(gpus), m_resource(resource), m_moves(moves) {}

  void relieve(const std::string& name) {
    Node& node = node_named(name);
    for (Instant moment = k_min_time; moment < k_max_time && m_examined < k_most_nodes_examined;) {
      Instant until = k_max_time;
      const int64_t excess = -node.room.at(moment, until);
      if (excess <= 0 || !move_from(node, excess, moment, until)) {
        moment = until;
      }
    }
  }

private:
  struct Node;

  // One job's estimated share of one node.
  struct Part {
    Node* node = nullptr;
    Holding holding;
    StepFunction amount;
    std::vector<Part*> peers; // Its shares of its other nodes, once they were needed.
  };

  struct Node {
    std::string name;
    StepFunction room; // Negative where the node is overfull.
    std::vector<Part> parts;
  };

  struct Hop {
    Node* node = nullptr;
    size_t previous = 0;
    Part* from = nullptr;
    Part* to = nullptr;
    int64_t most = 0; // What the path up to here can carry.
  };

  Node& node_named(const std::string& name) {
    const auto [entry, is_new] = m_nodes.try_emplace(name);
    Node& node = entry->second;
    if (!is_new) {
      return node;
    }
    node.name = name;
    const NodeLoad load = m_overfill.load_of(m_holdings, name);
    for (const ServiceSpan& service : load.service) {
      node.room.add(service.span, m_gpus.size_of(*service.hardware).*m_resource);
    }
    for (const Holding& holding : load.holdings) {
      node.room.add(holding.span(), -(holding.amounts().*m_resource));
      if (holding.is_estimate) {
        node.parts.push_back({.node = &node, .holding = holding});
        node.parts.back().amount.add(holding.span(), holding.amounts().*m_resource);
      }
    }
    std::ranges::stable_sort(node.parts, {},
                             [&](const Part& part) -> const SpreadJob& { return m_holdings.spread_job(part.holding); });
    return node;
  }

  // Nodes of the same hardware come first, so that the totals by class stay those of `usage`.
  const std::vector<Part*>& peers_of(Part& part) {
    if (part.peers.empty()) {
      const auto names = slurm::expand_hostlist(m_holdings.spread_job(part.holding).node_list);
      for (const std::string& name : names.value_or(std::vector<std::string>())) {
        for (Part& other : node_named(name).parts) {
          if (other.holding.tag == part.holding.tag && other.holding.from == part.holding.from) {
            part.peers.push_back(&other);
          }
        }
      }
      std::ranges::stable_partition(part.peers,
                                    [&](const Part* peer) { return peer->holding.kind == part.holding.kind; });
    }
    return part.peers;
  }

  // Returns whether it moved anything. Lowers `until` to the end of the time for which its search holds.
  bool move_from(Node& start, int64_t excess, Instant moment, Instant& until) {
    std::vector<Hop> hops{{.node = &start, .most = excess}};
    std::set<const Node*> reached{&start};
    for (size_t index = 0; index < std::min(hops.size(), k_most_nodes_passed_through); ++index) {
      for (Part& part : hops[index].node->parts) {
        const int64_t held = part.holding.span().contains(moment) ? part.amount.at(moment, until) : 0;
        for (Part* peer : held > 0 ? std::span(peers_of(part)) : std::span<Part* const>()) {
          ++m_examined;
          if (!reached.insert(peer->node).second) {
            continue;
          }
          hops.push_back({peer->node, index, &part, peer, std::min(hops[index].most, held)});
          if (const int64_t room = peer->node->room.at(moment, until); room > 0) {
            move_along(hops, std::min(hops.back().most, room), {moment, until});
            return true;
          }
        }
      }
    }
    return false;
  }

  void move_along(std::span<const Hop> hops, int64_t amount, Window span) {
    for (const Hop* hop = &hops.back(); hop != hops.data(); hop = &hops[hop->previous]) {
      change(*hop->from, -amount, span);
      change(*hop->to, amount, span);
    }
  }

  void change(Part& part, int64_t amount, Window span) {
    part.amount.add(span, amount);
    part.node->room.add(span, -amount);
    NodeAmounts moved;
    moved.*m_resource = amount;
    m_moves[part.node->name].push_back({.from = static_cast<uint32_t>(span.from),
                                        .to = static_cast<uint32_t>(span.to),
                                        .cpus = static_cast<int32_t>(moved.cpus),
                                        .gpus = static_cast<int32_t>(moved.gpus),
                                        .mem_mib = moved.mem_mib,
                                        .kind = part.holding.kind,
                                        .is_selected = part.holding.is_selected});
  }

  const Holdings& m_holdings;
  const Overfill& m_overfill;
  const GpuSplit& m_gpus;
  int64_t NodeAmounts::* m_resource;
  Moves& m_moves;
  std::map<std::string, Node> m_nodes;
  int64_t m_examined = 0;
};

} // namespace

NodeLoad Overfill::load_of(const Holdings& holdings, std::string_view node) const {
  NodeLoad load = holdings.load_of(node);
  std::erase_if(load.holdings, [&](const Holding& holding) {
    const auto next = std::ranges::upper_bound(times.spans(), Instant{holding.from}, {}, &Window::to);
    return next == times.spans().end() || next->from >= holding.to;
  });
  return load;
}

std::map<std::string, std::vector<Holding>> rebalance(const Holdings& holdings, const GpuSplit& gpus,
                                                      const Overfill& overfill) {
  Rebalancer::Moves moves;
  for (const auto resource : {&NodeAmounts::cpus, &NodeAmounts::mem_mib, &NodeAmounts::gpus}) {
    Rebalancer rebalancer(holdings, overfill, gpus, resource, moves);
    for (const std::string& node : overfill.nodes) {
      rebalancer.relieve(node);
    }
  }
  return moves;
}

} // namespace tresor::usage
