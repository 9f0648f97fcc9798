#pragma once

#include "base/arena.hpp"
#include "store/job_batch.hpp"
#include "usage/hardware/holdings_by_node.hpp"

namespace tresor::usage {

// Turns the jobs that one thread reads into holdings.
class HoldingReader {
public:
  struct Node {
    uint32_t number = 0; // In `holdings`.
    std::vector<Window> boots;
    std::string kind_id; // Of its last job, since the next one's is nearly always the same.
    uint32_t kind = Holding::k_no_kind;
  };
  using Nodes = std::unordered_map<std::string, Node, TextHash, std::equal_to<>>;

  // It is one of so many `workers`. The source and the request must outlive it.
  HoldingReader(const JobSource& jobs, Window slice, const Holdings::Request& request, size_t worker, size_t workers);

  // The batch is grouped by the jobs' nodes. Most jobs ran where an earlier one did, and need only their numbers.
  void add_by_groups(store::JobBatch& batch, bool is_selected);

  // The batch is grouped by the columns of the request.
  void add_with_tags(store::JobBatch& batch, bool is_selected);

  Nodes nodes;
  HoldingsByNode holdings;
  std::vector<SpreadJob> spread_jobs;
  int64_t cpu_seconds_without_nodes = 0;
  bool knows_boots = false;

private:
  // The nodes of a job, if they are of one kind.
  struct Placement {
    uint32_t count = 0;
    uint32_t kind = 0;
    uint32_t place = 0; // In m_spreads if `is_spread`, and else the node's number.
    bool is_spread = false;
  };

  struct Spread {
    std::string_view node_list;
    size_t first_node = 0; // In m_spread_nodes.
  };

  // Sets `placement`, if there is one and later jobs on the same nodes can use it.
  void add(const model::Job& job, Holding holding, Placement* placement);
  void add_spread(const model::Job& job, const model::Allocation& whole, Holding holding, Placement* placement);
  void add_part(const model::Job& job, std::pair<const std::string, Node>& entry, std::string_view kind_id,
                const model::Allocation& part, Holding holding, bool is_new_kind);
  void add_span(uint32_t node, Window span, const NodeAmounts& amounts, const Holding& marks);
  Nodes::iterator add_node(const std::string& name);
  void mark_as_spread(Holding& holding, const SpreadJob& job);

  const JobSource& m_jobs;
  Window m_slice;
  const Holdings::Request& m_request;
  size_t m_worker;
  size_t m_workers;
  std::unordered_map<std::string_view, uint32_t> m_kinds; // Their places, by id.
  std::vector<Placement> m_groups;
  std::vector<std::optional<uint32_t>> m_tags; // By group.
  std::vector<Spread> m_spreads;
  std::vector<uint32_t> m_spread_nodes;
  Arena m_node_lists;
};

} // namespace tresor::usage
