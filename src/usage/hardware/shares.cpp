#include "usage/hardware/shares.hpp"

#include "slurm/hostlist.hpp"

#include <algorithm>
#include <numeric>

namespace tresor::usage {
namespace {

constexpr std::string_view k_host_list_marks = "[, \t";

std::vector<int64_t> fill_evenly(int64_t whole, std::span<const derive::KindCount> kinds,
                                 int64_t derive::Hardware::* capacity) {
  const auto room = [&](size_t index) {
    const derive::Hardware* hardware = kinds[index].hardware;
    return hardware != nullptr && hardware->has_size() ? hardware->*capacity : INT64_MAX;
  };
  std::vector<size_t> order(kinds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, room);

  std::vector<int64_t> full(kinds.size());
  std::vector<int64_t> open_nodes;
  for (const derive::KindCount& kind : kinds) {
    open_nodes.push_back(kind.nodes);
  }
  const std::vector<int64_t> all_nodes = open_nodes;
  int64_t open = std::reduce(open_nodes.begin(), open_nodes.end());
  for (const size_t index : order) {
    if (open == 0 || room(index) > whole / open) {
      break;
    }
    full[index] = room(index) * kinds[index].nodes;
    whole -= full[index];
    open -= std::exchange(open_nodes[index], 0);
  }
  // If the job holds more than all its nodes have, the excess is divided in proportion to their size.
  const bool has_sizes = std::ranges::any_of(full, [](int64_t amount) { return amount > 0; });
  const std::vector<int64_t>& sizes = has_sizes ? full : all_nodes;
  std::vector<int64_t> parts = apportion(whole, open > 0 ? open_nodes : sizes);
  std::ranges::transform(parts, full, parts.begin(), std::plus());
  return parts;
}

std::vector<Share> share_out(std::span<const derive::KindCount> kinds, const model::Allocation& whole) {
  if (kinds.size() == 1) {
    return {{.hardware = kinds.front().hardware, .allocation = whole}};
  }
  std::vector<Share> shares;
  std::vector<int64_t> node_counts;
  for (const derive::KindCount& kind : kinds) {
    shares.push_back({.hardware = kind.hardware});
    node_counts.push_back(kind.nodes);
  }
  std::vector<int64_t> cpus = fill_evenly(whole.cpus, kinds, &derive::Hardware::cpus);
  const auto parts_of = [&](int64_t model::Allocation::* count) {
    if (count == &model::Allocation::cpus) {
      return cpus;
    }
    const auto* resource = std::ranges::find(k_node_capacities, count, &NodeCapacity::count);
    if (resource != k_node_capacities.end()) {
      return fill_evenly(whole.*count, kinds, resource->capacity);
    }
    return apportion(whole.*count, count == &model::Allocation::nodes ? node_counts : cpus);
  };
  for (const model::AllocatedResource& resource : model::k_allocated_resources) {
    const std::vector<int64_t> parts = parts_of(resource.count);
    for (size_t index = 0; index < shares.size(); ++index) {
      shares[index].allocation.*resource.count = parts[index];
    }
  }
  return shares;
}

// Removes one node's part from the allocation that is left for `nodes` nodes, and returns it.
model::Allocation take_part(model::Allocation& left, int64_t nodes) {
  model::Allocation part;
  for (const model::AllocatedResource& resource : model::k_allocated_resources) {
    part.*resource.count = take_even_part(left.*resource.count, nodes);
  }
  return part;
}

// Finds the node's kind among those that still lack nodes. It prefers the node's hardware at the job's start, then any
// hardware that the node ever had.
size_t kind_of(const std::string& node, const model::Job& job, std::span<const derive::KindCount> kinds,
               const derive::Inventory& inventory) {
  const auto find = [&](const auto& accepts) {
    const auto is_it = [&](const derive::KindCount& kind) { return kind.nodes > 0 && accepts(kind.hardware); };
    return static_cast<size_t>(std::ranges::find_if(kinds, is_it) - kinds.begin());
  };
  const auto history = inventory.nodes().find(node);
  const bool is_known = history != inventory.nodes().end();
  const derive::Hardware* then =
      is_known ? derive::hardware_or_inferred_at(history->second, job.run_start.value_or(k_max_time)) : nullptr;
  size_t index = find([&](const derive::Hardware* hardware) { return hardware == then; });
  if (index == kinds.size() && is_known) {
    index = find([&](const derive::Hardware* hardware) {
      return std::ranges::contains(history->second.hardware, hardware, &Dated<const derive::Hardware*>::value);
    });
  }
  return index < kinds.size() ? index : find([](const derive::Hardware* /*hardware*/) { return true; });
}

} // namespace

std::vector<Share> shares_of_kinds(const model::Job& job, const model::Allocation& whole,
                                   const derive::Inventory& inventory) {
  return share_out(derive::parse_node_kinds(job.node_kinds.value_or(""), whole.nodes, inventory), whole);
}

std::vector<Share> shares_of_nodes(const model::Job& job, const model::Allocation& whole,
                                   const derive::Inventory& inventory) {
  if (!job.node_kinds || !job.node_list) {
    return {{.allocation = whole}};
  }
  if (!names_several_nodes(*job.node_list)) {
    return {{.node = std::string(*job.node_list), .hardware = inventory.kind(*job.node_kinds), .allocation = whole}};
  }
  std::vector<std::string> names = slurm::expand_hostlist(*job.node_list).value_or(std::vector<std::string>());
  std::vector<derive::KindCount> kinds = derive::parse_node_kinds(*job.node_kinds, std::ssize(names), inventory);
  std::vector<Share> left = share_out(kinds, whole);
  std::vector<Share> shares;
  for (std::string& name : names) {
    const size_t index = kinds.size() == 1 ? 0 : kind_of(name, job, kinds, inventory);
    shares.push_back({.node = std::move(name),
                      .hardware = kinds.at(index).hardware,
                      .allocation = take_part(left[index].allocation, kinds[index].nodes--)});
  }
  return shares;
}

bool names_several_nodes(std::string_view node_list) {
  return node_list.find_first_of(k_host_list_marks) != std::string_view::npos;
}

store::Condition spans_nodes() {
  std::vector<store::Condition> parts;
  for (const char mark : k_host_list_marks) {
    parts.push_back(store::contains_text(&model::Job::node_list, std::string(1, mark)));
  }
  return store::any_of(std::move(parts));
}

store::Condition spans_kinds() {
  return store::contains_text(&model::Job::node_kinds, ",");
}

} // namespace tresor::usage
