#include "base/text.hpp"
#include "slurm/host_set.hpp"
#include "usage/hardware/node_selection.hpp"
#include "usage/hardware/reports.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

// A time during which a node was part of the cluster and did not change.
struct NodeVersion {
  Window span;
  const derive::Hardware* hardware = nullptr;
};

std::vector<NodeVersion> versions_of(const derive::NodeHistory& node, Window window) {
  std::vector<NodeVersion> versions;
  for (const Window& presence : node.presence) {
    Instant from = presence.from;
    for (const auto& [since, hardware] : node.hardware) {
      if (since > from && since < presence.to) {
        versions.push_back({{from, since}, derive::hardware_at(node, from)});
        from = since;
      }
    }
    versions.push_back({{from, presence.to}, derive::hardware_at(node, from)});
  }
  std::erase_if(versions, [&](const NodeVersion& version) { return version.span.clipped_to(window).seconds() == 0; });
  return versions;
}

// The bound is unknown if the node was always there, or still is.
Value bound_of(Instant moment, const store::Cluster& cluster) {
  return moment > 0 && moment < k_max_time ? moment_of(moment, cluster.zone()) : Value();
}

std::string listed(const std::vector<std::string>& names) {
  return fmt::to_string(fmt::join(names, ","));
}

std::vector<Column> node_columns(NodeView view, bool shows_cluster) {
  using enum ColumnType;
  const Column cluster{"cluster", "Cluster", text, !shows_cluster};
  if (view == NodeView::classes) {
    return {cluster,
            {"class", "Class"},
            {"nodes", "Nodes", count},
            {"cpus", "CPUs", count},
            {"mem_mib", "Memory", mib},
            {"gpus", "GPUs", count},
            {"node_list", "Names"}};
  }
  const bool is_history = view == NodeView::history;
  return {cluster,
          {"node", "Node"},
          {"class", "Class"},
          {"cpus", "CPUs", count},
          {"mem_mib", "Memory", mib},
          {"gpus", "GPUs", count},
          {"gpu_type", "GPU type", text, true},
          {"features", "Features"},
          {"available_features", "Available features", text, true},
          {"partitions", "Partitions"},
          {"joined", "Joined", time, is_history},
          {"from", "From", time, !is_history},
          {"to", "To", time, true},
          {"left", "Left", time, true},
          {"status", "Status"}};
}

Row node_row(const Fleet& fleet, const store::Cluster& cluster, const std::string& name,
             const derive::NodeHistory& node, const NodeVersion& version) {
  Row row{cluster.name, name};
  if (const derive::Hardware* hardware = version.hardware) {
    row.insert(row.end(),
               {fleet.class_of(name, *hardware), hardware->cpus, hardware->mem_mib, hardware->gpus,
                fleet.values_of(NodeTrait::gpu_type, name, *hardware).front(), listed(hardware->active_features),
                listed(hardware->features), listed(hardware->partitions)});
  } else {
    row.resize(10);
  }
  const bool leaves = std::ranges::contains(node.presence, version.span.to, &Window::to);
  const std::string status = version.span.to == k_max_time ? "current"
                                                           : fmt::format("{} {}", leaves ? "left" : "changed",
                                                                         cluster.zone().date(version.span.to));
  row.insert(row.end(), {bound_of(node.presence.front().from, cluster), bound_of(version.span.from, cluster),
                         bound_of(version.span.to, cluster), bound_of(node.presence.back().to, cluster), status});
  return row;
}

struct ClassTotal {
  std::vector<std::string> names;
  model::Allocation size;
};

void write_cluster(const Site& site, const Scope& scope, const NodeSelection& selection, NodeView view,
                   TableSink& table) {
  const Fleet fleet(site, scope.cluster);
  std::map<std::string, ClassTotal> classes;
  int64_t undescribed = 0;
  for (const auto& [name, node] : fleet.inventory().nodes()) {
    const std::vector<NodeVersion> versions = versions_of(node, scope.window);
    undescribed += std::ranges::contains(versions, nullptr, &NodeVersion::hardware) ? 1 : 0;
    for (const NodeVersion& version : versions) {
      if ((view != NodeView::history && &version != &versions.back()) ||
          !selection.matches(fleet, name, version.hardware)) {
        continue;
      }
      if (view != NodeView::classes) {
        table.row(node_row(fleet, scope.cluster, name, node, version));
      } else if (version.hardware != nullptr && version.span.to >= scope.window.to) {
        ClassTotal& total = classes[fleet.class_of(name, *version.hardware)];
        total.names.push_back(name);
        total.size.cpus += version.hardware->cpus;
        total.size.mem_mib += version.hardware->mem_mib;
        total.size.gpus += version.hardware->gpus;
      }
    }
  }
  for (const auto& [name, total] : classes) {
    table.row(Row{scope.cluster.name, name, std::ssize(total.names), total.size.cpus, total.size.mem_mib,
                  total.size.gpus, slurm::compress_host_set(total.names)});
  }
  if (undescribed > 0) {
    table.note(fmt::format("Nothing describes {} of {}; import a slurm.conf of that time with --as-of.",
                           counted(undescribed, "registered node"), printable(scope.cluster.name)));
  }
}

} // namespace

void report_nodes(const Site& site, const Selection& selection, NodeView view, TableSink& table) {
  const NodeSelection nodes(selection);
  nodes.refuse_job_filters();
  const std::vector<Scope> scopes = resolve(site, nodes.jobs());
  require_inventory(site, scopes);
  table.columns(node_columns(view, scopes.size() > 1));
  for (const Scope& scope : scopes) {
    write_cluster(site, scope, nodes, view, table);
  }
}

} // namespace tresor::usage
