#include "server/api/session.hpp"

#include "derive/inventory.hpp"
#include "server/api/json.hpp"
#include "usage/account_tree.hpp"
#include "usage/dimension.hpp"
#include "usage/freshness.hpp"
#include "usage/hardware/fleet.hpp"

namespace tresor::server {
namespace {

std::string cluster_json(const Site& site, const Cluster& cluster) {
  const Snapshot& snapshot = site.snapshot;
  const Holdings holdings = snapshot.holdings(cluster);
  const Instant as_of = std::max(cluster.as_of, holdings.period.to);
  const bool has_jobs = holdings.jobs > 0;
  const auto local_time = [&](Instant moment) {
    return has_jobs ? json_string(cluster.zone().local_iso(moment)) : "null";
  };
  return json_object({{"name", json_string(cluster.name)},
                      {"zone", json_string(cluster.zone_name)},
                      {"from", local_time(holdings.period.from > 0 ? holdings.period.from : as_of)},
                      {"as_of", local_time(as_of)},
                      {"has_nodes", fmt::to_string(Inventory(snapshot.facts(cluster)).has_nodes())},
                      {"has_account_tree", fmt::to_string(AccountTree(snapshot.facts(cluster)).is_known())},
                      {"stale", fmt::to_string(has_jobs && is_stale(site.settings, now() - as_of))},
                      {"age_seconds", has_jobs ? std::to_string(now() - as_of) : "null"}});
}

std::string dimension_json(std::string_view name, const Column& column) {
  return json_object(
      {{"name", json_string(name)}, {"key", json_string(column.key)}, {"heading", json_string(column.heading)}});
}

} // namespace

std::string session_json(Context& context, std::span<const Command> commands) {
  std::vector<std::string> allowed;
  for (const Command& command : commands) {
    if (may_run(context, command)) {
      allowed.push_back(command.name);
    }
  }
  std::vector<std::string> clusters;
  std::vector<std::string> groupings;
  if (context.has_snapshot()) {
    const Site site = context.site();
    for (const Cluster& cluster : site.snapshot.clusters()) {
      clusters.push_back(cluster_json(site, cluster));
    }
    for (const Dimension& dimension : dimensions(site.settings)) {
      groupings.push_back(dimension_json(dimension.name, dimension.column));
    }
  }
  std::vector<std::string> node_groupings;
  node_groupings.reserve(k_node_trait_names.size());
  for (size_t index = 0; index < k_node_trait_names.size(); ++index) {
    node_groupings.push_back(dimension_json(k_node_trait_names.at(index), column_of(static_cast<NodeTrait>(index))));
  }
  const std::string store =
      context.is_admin() ? json_string(std::filesystem::absolute(context.store_directory()).string()) : "null";
  const Role role = context.permissions().role();
  return json_object({{"user", context.caller().user.empty() ? "null" : json_string(context.caller().user)},
                      {"role", json_string(role == Role::admin         ? "admin"
                                           : role == Role::coordinator ? "coordinator"
                                                                       : "user")},
                      {"store", store},
                      {"commands", json_strings(allowed)},
                      {"dimensions", json_array(groupings)},
                      {"node_dimensions", json_array(node_groupings)},
                      {"clusters", json_array(clusters)}});
}

} // namespace tresor::server
