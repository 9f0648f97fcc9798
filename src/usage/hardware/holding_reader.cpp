#include "usage/hardware/holding_reader.hpp"

#include "model/run.hpp"
#include "usage/hardware/shares.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

constexpr size_t k_most_spread_nodes = 1'000'000;

} // namespace

HoldingReader::HoldingReader(const JobSource& jobs, Window slice, const Holdings::Request& request, size_t worker,
                             size_t workers)
    : m_jobs(jobs), m_slice(slice), m_request(request), m_worker(worker), m_workers(workers) {
  for (uint32_t place = 0; const derive::Hardware& kind : jobs.inventory.kinds()) {
    m_kinds.emplace(kind.id, place++);
  }
}

// The rest of the holding comes from `marks`.
[[gnu::always_inline]] inline void HoldingReader::add_span(uint32_t node, Window span, const NodeAmounts& amounts,
                                                           const Holding& marks) {
  const Instant from = std::max({span.from, m_slice.from, Instant{0}});
  const Instant to = std::min({span.to, m_slice.to, Instant{UINT32_MAX}});
  if (from < to) {
    Holding& holding = holdings.add(node);
    holding.from = static_cast<uint32_t>(from);
    holding.to = static_cast<uint32_t>(to);
    holding.cpus = static_cast<int32_t>(std::min<int64_t>(amounts.cpus, INT32_MAX));
    holding.gpus = static_cast<int32_t>(std::min<int64_t>(amounts.gpus, INT32_MAX));
    holding.mem_mib = amounts.mem_mib;
    holding.tag = marks.tag;
    holding.kind = marks.kind;
    holding.is_selected = marks.is_selected;
    holding.has_unknown_gpus = marks.has_unknown_gpus;
    holding.is_estimate = marks.is_estimate;
  }
}

void HoldingReader::add_by_groups(store::JobBatch& batch, bool is_selected) {
  using model::Job;
  if (batch.has_new_groups()) {
    m_groups.clear();
    m_spreads.clear();
    m_spread_nodes.clear();
  }
  const std::span<const uint32_t> groups = batch.groups();
  const auto [start, end, cpus, gpus, mem, gaps, configuring, cause] =
      std::array{batch.numbers(&Job::run_start),
                 batch.numbers(&Job::run_end),
                 batch.numbers(&Job::cpus),
                 batch.numbers(&Job::gpus),
                 batch.numbers(&Job::mem_mib),
                 batch.numbers(&Job::run_gaps),
                 batch.numbers(&Job::configuring_seconds),
                 batch.numbers(&Job::configuring_cause)};
  m_groups.resize(std::max<size_t>(m_groups.size(), std::ranges::max(groups) + 1));
  for (size_t row = 0; row < groups.size(); ++row) {
    Placement& group = m_groups[groups[row]];
    if (group.count == 0 || !cpus.is_set(row) || !gpus.is_set(row) || !mem.is_set(row) || gaps.is_set(row) ||
        cause.is_set(row) || start.values[row] >= end.values[row]) {
      add(batch.job(row), {.is_selected = is_selected}, group.count == 0 ? &group : nullptr);
      continue;
    }
    knows_boots |= configuring.is_set(row);
    const Window run{start.values[row], end.values[row]};
    NodeAmounts left{.cpus = cpus.values[row], .mem_mib = mem.values[row], .gpus = gpus.values[row]};
    Holding holding{.kind = group.kind & Holding::k_no_kind, .is_selected = is_selected};
    if (!group.is_spread) {
      add_span(group.place, run, left, holding);
      continue;
    }
    const Spread& spread = m_spreads[group.place];
    mark_as_spread(holding, {.start = run.from, .node_list = spread.node_list});
    for (int64_t nodes_left = group.count;
         const uint32_t node : std::span(m_spread_nodes).subspan(spread.first_node, group.count)) {
      const NodeAmounts part{.cpus = take_even_part(left.cpus, nodes_left),
                             .mem_mib = take_even_part(left.mem_mib, nodes_left),
                             .gpus = take_even_part(left.gpus, nodes_left)};
      add_span(node, run, part, holding);
      --nodes_left;
    }
  }
}

void HoldingReader::add_with_tags(store::JobBatch& batch, bool is_selected) {
  if (batch.has_new_groups()) {
    m_tags.clear();
  }
  const std::span<const uint32_t> groups = batch.groups();
  m_tags.resize(std::max<size_t>(m_tags.size(), std::ranges::max(groups) + 1));
  for (size_t row = 0; row < groups.size(); ++row) {
    const model::Job& job = batch.job(row);
    std::optional<uint32_t>& tag = m_tags[groups[row]];
    if (!tag) {
      tag = m_request.tag_of ? m_request.tag_of(m_worker, job) : 0;
    }
    add(job, {.tag = *tag, .is_selected = is_selected}, nullptr);
  }
}

void HoldingReader::add(const model::Job& job, Holding holding, Placement* placement) {
  knows_boots |= job.configuring_seconds.has_value();
  if (job.run_start >= job.run_end && !job.configuring_seconds) {
    return;
  }
  const model::Allocation whole{
      .cpus = job.cpus.value_or(0), .gpus = job.gpus.value_or(0), .mem_mib = job.mem_mib.value_or(0)};
  const std::string_view node_list = job.node_list.value_or("");
  auto node = nodes.find(node_list);
  if (node == nodes.end() && !node_list.empty() && !names_several_nodes(node_list)) {
    node = add_node(std::string(node_list));
  }
  if (node == nodes.end()) {
    add_spread(job, whole, holding, placement);
    return;
  }
  add_part(job, *node, job.node_kinds.value_or(""), whole, holding, true);
  if (placement != nullptr) {
    *placement = {.count = 1, .kind = node->second.kind, .place = node->second.number};
  }
}

void HoldingReader::add_spread(const model::Job& job, const model::Allocation& whole, Holding holding,
                               Placement* placement) {
  const model::Job placed{
      .node_list = job.node_list.value_or(""), .run_start = job.run_start, .node_kinds = job.node_kinds.value_or("?")};
  const std::vector<Share> shares =
      placed.node_list != "" ? shares_of_nodes(placed, whole, m_jobs.inventory) : std::vector<Share>();
  if (shares.empty()) {
    cpu_seconds_without_nodes += whole.cpus * model::seconds_run(job, m_slice);
    return;
  }
  if (!m_request.tag_of) {
    mark_as_spread(holding, {.start = *job.run_start, .node_list = m_node_lists.keep(*job.node_list)});
  }
  const bool is_placed = placement != nullptr && holding.is_estimate && !placed.node_kinds->contains(',') &&
                         m_spread_nodes.size() < k_most_spread_nodes;
  std::vector<const derive::Hardware*> kinds;
  for (const Share& share : shares) {
    const bool is_new_kind = !std::ranges::contains(kinds, share.hardware);
    if (is_new_kind) {
      kinds.push_back(share.hardware);
    }
    const std::string_view kind_id = share.hardware != nullptr ? std::string_view(share.hardware->id) : "";
    auto& entry = *add_node(share.node);
    add_part(job, entry, kind_id, share.allocation, holding, is_new_kind);
    if (is_placed) {
      m_spread_nodes.push_back(entry.second.number);
      placement->kind = entry.second.kind;
    }
  }
  if (is_placed) {
    placement->count = static_cast<uint32_t>(shares.size());
    placement->place = static_cast<uint32_t>(m_spreads.size());
    placement->is_spread = true;
    m_spreads.push_back(
        {.node_list = spread_jobs.back().node_list, .first_node = m_spread_nodes.size() - shares.size()});
  }
}

void HoldingReader::add_part(const model::Job& job, std::pair<const std::string, Node>& entry, std::string_view kind_id,
                             const model::Allocation& part, Holding holding, bool is_new_kind) {
  Node& node = entry.second;
  if (node.kind_id != kind_id) {
    const auto known = m_kinds.find(kind_id);
    node.kind_id = kind_id;
    node.kind = known != m_kinds.end() ? known->second : Holding::k_no_kind;
  }
  holding.kind = node.kind & Holding::k_no_kind;
  Int gpus = job.gpus ? Int(part.gpus) : Int();
  if (m_jobs.gpus.type && gpus) {
    gpus = m_jobs.gpus.gpus_of_type(job, holding.hardware(m_jobs.inventory, nullptr), *gpus);
  }
  const NodeAmounts amounts{.cpus = part.cpus, .mem_mib = part.mem_mib, .gpus = gpus.value_or(0)};
  holding.has_unknown_gpus = !gpus;
  if (!job.run_gaps) {
    add_span(node.number, {*job.run_start, *job.run_end}, amounts, holding);
  } else {
    for (const Window& span : model::run_spans(job)) {
      add_span(node.number, span, amounts, holding);
    }
  }
  // Slurm moves a job's start to the end of the boot, so the time before it is not allocated.
  if (job.configuring_charged == 0 && job.configuring_cause == "boot") {
    node.boots.push_back({*job.run_start - job.configuring_seconds.value_or(0), *job.run_start});
  }
  if ((!job.cpus || !gpus || !job.mem_mib) && m_request.on_unknown) {
    m_request.on_unknown(job, entry.first, holding.hardware(m_jobs.inventory, nullptr),
                         {.all = 1, .cpu_unknown = !job.cpus, .gpu_unknown = !gpus, .mem_unknown = !job.mem_mib},
                         is_new_kind);
  }
}

void HoldingReader::mark_as_spread(Holding& holding, const SpreadJob& job) {
  holding.is_estimate = 1;
  holding.tag = static_cast<uint32_t>((spread_jobs.size() * m_workers) + m_worker);
  spread_jobs.push_back(job);
}

HoldingReader::Nodes::iterator HoldingReader::add_node(const std::string& name) {
  return nodes.try_emplace(name, static_cast<uint32_t>(nodes.size())).first;
}

} // namespace tresor::usage
