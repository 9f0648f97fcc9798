#include "usage/hardware/holdings.hpp"

#include "base/arena.hpp"
#include "base/threads.hpp"
#include "model/run.hpp"
#include "store/job_batch.hpp"
#include "usage/hardware/holdings_by_node.hpp"
#include "usage/hardware/shares.hpp"

#include <algorithm>
#include <atomic>

namespace tresor::usage {
namespace {

constexpr size_t k_most_spread_nodes = 1'000'000;

// The jobs that ran in the slice, and those whose nodes may have booted for them in it.
store::Condition touches_slice(Window slice) {
  using model::Job;
  return store::all_of(
      {store::at_least(&Job::run_end, slice.from + 1),
       store::any_of({store::less_than(&Job::run_start, slice.to), store::at_least(&Job::configuring_seconds, 1)})});
}

store::Condition ran_on_kinds(std::span<const derive::Hardware* const> kinds) {
  constexpr size_t k_most_parts = 200;
  std::vector<store::Condition> parts;
  for (const derive::Hardware* kind : kinds) {
    parts.push_back(store::contains_text(&model::Job::node_kinds, kind->id));
  }
  return parts.size() > k_most_parts ? store::Condition() : store::any_of(std::move(parts));
}

Holding with_amounts(Holding holding, const NodeAmounts& amounts) {
  holding.cpus = static_cast<int32_t>(std::min<int64_t>(amounts.cpus, INT32_MAX));
  holding.gpus = static_cast<int32_t>(std::min<int64_t>(amounts.gpus, INT32_MAX));
  holding.mem_mib = amounts.mem_mib;
  return holding;
}

} // namespace

// Collects the jobs that one thread reads.
class Holdings::Reader {
public:
  struct Node {
    uint32_t number = 0;
    std::vector<Window> boots;
    std::string kind_id; // Of its last job, since the next one's is nearly always the same.
    uint32_t kind = Holding::k_no_kind;
  };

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

  Reader(const Holdings& owner, size_t worker) : m_owner(owner), m_worker(worker) {
    for (uint32_t place = 0; const derive::Hardware& kind : owner.m_jobs.inventory.kinds()) {
      m_kinds.emplace(kind.id, place++);
    }
  }

  // The batch is grouped by the jobs' nodes. Most jobs ran where an earlier one did, and need only their numbers.
  void add_by_groups(store::JobBatch& batch, bool is_selected) {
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
        add(batch.job(row), is_selected, group.count == 0 ? &group : nullptr);
        continue;
      }
      knows_boots |= configuring.is_set(row);
      const Window run{start.values[row], end.values[row]};
      NodeAmounts left{.cpus = cpus.values[row], .mem_mib = mem.values[row], .gpus = gpus.values[row]};
      Holding holding{.kind = group.kind & Holding::k_no_kind, .is_selected = is_selected};
      if (!group.is_spread) {
        add_span(group.place, run, with_amounts(holding, left));
        continue;
      }
      const Spread& spread = m_spreads[group.place];
      mark_as_spread(holding, {.start = run.from, .node_list = spread.node_list});
      for (int64_t nodes_left = group.count; const uint32_t node : std::span(m_spread_nodes).subspan(spread.first_node, group.count)) {
        add_span(node, run, with_amounts(holding, {.cpus = take_even_part(left.cpus, nodes_left),
                                                    .mem_mib = take_even_part(left.mem_mib, nodes_left),
                                                    .gpus = take_even_part(left.gpus, nodes_left)}));
        --nodes_left;
      }
    }
  }

  // Sets `placement`, if there is one and later jobs on the same nodes can use it.
  void add(const model::Job& job, bool is_selected, Placement* placement = nullptr) {
    knows_boots |= job.configuring_seconds.has_value();
    if (job.run_start >= job.run_end && !job.configuring_seconds) {
      return;
    }
    const Request& request = m_owner.m_request;
    Holding holding{.tag = request.tag_of ? request.tag_of(m_worker, job) : 0, .is_selected = is_selected};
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

  using Nodes = std::unordered_map<std::string, Node, TextHash, std::equal_to<>>;

  Nodes nodes;
  HoldingsByNode holdings;
  std::vector<SpreadJob> spread_jobs;
  int64_t cpu_seconds_without_nodes = 0;
  bool knows_boots = false;

private:
  Nodes::iterator add_node(const std::string& name) {
    return nodes.try_emplace(name, static_cast<uint32_t>(nodes.size())).first;
  }

  void mark_as_spread(Holding& holding, const SpreadJob& job) {
    holding.is_estimate = 1;
    holding.tag = static_cast<uint32_t>((spread_jobs.size() * m_owner.m_readers.size()) + m_worker);
    spread_jobs.push_back(job);
  }

  void add_spread(const model::Job& job, const model::Allocation& whole, Holding holding, Placement* placement) {
    const model::Job placed{.node_list = job.node_list.value_or(""),
                            .run_start = job.run_start,
                            .node_kinds = job.node_kinds.value_or("?")};
    const std::vector<Share> shares =
        placed.node_list != "" ? shares_of_nodes(placed, whole, m_owner.m_jobs.inventory) : std::vector<Share>();
    if (shares.empty()) {
      cpu_seconds_without_nodes += whole.cpus * model::seconds_run(job, m_owner.m_slice);
      return;
    }
    if (!m_owner.m_request.tag_of) {
      mark_as_spread(holding, {.start = *job.run_start, .node_list = m_node_lists.keep(*job.node_list)});
    }
    const bool is_placed = placement != nullptr && holding.is_estimate && !placed.node_kinds->contains(',') && m_spread_nodes.size() < k_most_spread_nodes;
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
      m_spreads.push_back({.node_list = spread_jobs.back().node_list, .first_node = m_spread_nodes.size() - shares.size()});
    }
  }

  void add_part(const model::Job& job, std::pair<const std::string, Node>& entry, std::string_view kind_id,
                const model::Allocation& part, Holding holding, bool is_new_kind) {
    const JobSource& source = m_owner.m_jobs;
    Node& node = entry.second;
    if (node.kind_id != kind_id) {
      const auto known = m_kinds.find(kind_id);
      node.kind_id = kind_id;
      node.kind = known != m_kinds.end() ? known->second : Holding::k_no_kind;
    }
    holding.kind = node.kind & Holding::k_no_kind;
    Int gpus = job.gpus ? Int(part.gpus) : Int();
    if (source.gpus.type && gpus) {
      gpus = source.gpus.gpus_of_type(job, holding.hardware(source.inventory, nullptr), *gpus);
    }
    holding = with_amounts(holding, {.cpus = part.cpus, .mem_mib = part.mem_mib, .gpus = gpus.value_or(0)});
    holding.has_unknown_gpus = !gpus;
    if (!job.run_gaps) {
      add_span(node.number, {*job.run_start, *job.run_end}, holding);
    } else {
      for (const Window& span : model::run_spans(job)) {
        add_span(node.number, span, holding);
      }
    }
    // Slurm moves a job's start to the end of the boot, so the time before it is not allocated.
    if (job.configuring_charged == 0 && job.configuring_cause == "boot") {
      node.boots.push_back({*job.run_start - job.configuring_seconds.value_or(0), *job.run_start});
    }
    if ((!job.cpus || !gpus || !job.mem_mib) && m_owner.m_request.on_unknown) {
      m_owner.m_request.on_unknown(
          job, entry.first, holding.hardware(source.inventory, nullptr),
          {.all = 1, .cpu_unknown = !job.cpus, .gpu_unknown = !gpus, .mem_unknown = !job.mem_mib}, is_new_kind);
    }
  }

  void add_span(uint32_t node, Window span, Holding holding) {
    span = span.clipped_to(m_owner.m_slice).clipped_to({0, UINT32_MAX});
    if (span.seconds() > 0) {
      holding.from = static_cast<uint32_t>(span.from);
      holding.to = static_cast<uint32_t>(span.to);
      holdings.add(node, holding);
    }
  }

  const Holdings& m_owner;
  size_t m_worker;
  std::unordered_map<std::string_view, uint32_t> m_kinds; // Their places, by id.
  std::vector<Placement> m_groups;
  std::vector<Spread> m_spreads;
  std::vector<uint32_t> m_spread_nodes;
  Arena m_node_lists;
};

Holdings::Holdings(const JobSource& jobs, const ServiceHistory& service, Window slice, const Request& request)
    : m_jobs(jobs), m_service(service), m_slice(slice), m_request(request) {
  for (size_t worker = 0; worker < worker_threads(); ++worker) {
    m_readers.push_back(std::make_unique<Reader>(*this, worker));
  }
  const store::Condition wanted =
      store::all_of({touches_slice(slice), jobs.gpus.type ? ran_on_kinds(jobs.gpus.kinds) : store::Condition()});
  if (jobs.selected) {
    read(store::all_of({wanted, *jobs.selected}), true);
    read(store::all_of({wanted, store::negated(*jobs.selected)}), false);
  } else {
    read(wanted, false);
  }
  for (const std::unique_ptr<Reader>& reader : m_readers) {
    reader->holdings.finish_run();
  }
}

Holdings::~Holdings() = default;

void Holdings::read(const store::Condition& condition, bool is_selected) {
  using model::Job;
  store::JobQuery query{.filter = {.condition = condition, .alive = m_slice},
                        .columns = {&Job::node_kinds, &Job::node_list, &Job::cpus, &Job::gpus, &Job::mem_mib,
                                    &Job::run_start, &Job::run_end, &Job::run_gaps, &Job::configuring_seconds,
                                    &Job::configuring_charged, &Job::configuring_cause}};
  query.columns.append_range(m_request.columns);
  if (m_jobs.gpus.type) {
    query.columns.emplace_back(&Job::other_tres);
  }
  const bool is_grouped = m_request.columns.empty() && !m_jobs.gpus.type;
  std::vector<store::Snapshot::OnBatch> readers;
  readers.reserve(m_readers.size());
  for (const std::unique_ptr<Reader>& reader : m_readers) {
    readers.emplace_back([&own = *reader, is_selected, is_grouped](store::JobBatch& batch) {
      if (is_grouped) {
        own.add_by_groups(batch, is_selected);
        return;
      }
      for (size_t row = 0; row < batch.size(); ++row) {
        own.add(batch.job(row), is_selected);
      }
    });
  }
  const model::JobColumns by = is_grouped ? model::JobColumns{&Job::node_list, &Job::node_kinds} : model::JobColumns();
  m_jobs.snapshot.scan_in_parallel(m_jobs.cluster, query, by, readers);
}

NodeLoad Holdings::load_of(std::string_view node) const {
  NodeLoad load;
  std::vector<Window> boots;
  for (const std::unique_ptr<Reader>& reader : m_readers) {
    if (const auto found = reader->nodes.find(node); found != reader->nodes.end()) {
      reader->holdings.append_to(load.holdings, found->second.number);
      boots.append_range(found->second.boots);
    }
  }
  // The jobs of each file are nearly in order, which suits a merge sort.
  std::ranges::stable_sort(load.holdings, {}, &Holding::from);
  load.service = service_of_node(m_service, m_jobs.inventory, node, m_slice, boots);
  return load;
}

void Holdings::each_node(
    const std::function<void(size_t worker, std::string_view node, const NodeLoad& load)>& on_node) const {
  std::vector<std::string_view> names;
  names.reserve(m_service.nodes.size());
  for (const auto& [name, spans] : m_service.nodes) {
    names.emplace_back(name);
  }
  for (const std::unique_ptr<Reader>& reader : m_readers) {
    for (const auto& [name, node] : reader->nodes) {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());

  std::atomic<size_t> next = 0;
  run_workers(m_readers.size(), [&](size_t worker) {
    for (size_t place = next++; place < names.size(); place = next++) {
      on_node(worker, names[place], load_of(names[place]));
    }
  });
}

const SpreadJob& Holdings::spread_job(const Holding& holding) const {
  return m_readers[holding.tag % m_readers.size()]->spread_jobs[holding.tag / m_readers.size()];
}

int64_t Holdings::cpu_seconds_without_nodes() const {
  int64_t seconds = 0;
  for (const std::unique_ptr<Reader>& reader : m_readers) {
    seconds += reader->cpu_seconds_without_nodes;
  }
  return seconds;
}

bool Holdings::knows_boots() const {
  return std::ranges::any_of(m_readers, [](const std::unique_ptr<Reader>& reader) { return reader->knows_boots; });
}

} // namespace tresor::usage
