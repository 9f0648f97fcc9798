#include "bank/slurm_limits/controller.hpp"

#include "base/text.hpp"
#include "derive/inventory.hpp"
#include "usage/slurm_rules/limits.hpp"

#include <cmath>

namespace tresor::bank {

bool Controller::qos_has_flag(std::string_view name, int64_t flag) const {
  const auto found = std::ranges::find(qos, Name(name), &model::Qos::name);
  return found != qos.end() && (found->flags.value_or(0) & flag) != 0;
}

std::optional<Controller> imported_controller(const Bank& bank) {
  if (bank.clusters().size() != 1) {
    return std::nullopt;
  }
  const model::Facts& facts = bank.facts(bank.clusters().front());
  const derive::Inventory inventory(facts);
  const derive::Configuration* configuration = inventory.configuration(k_max_time);
  std::vector<model::Counter> counters = facts.all<model::Counter>();
  if (configuration == nullptr || counters.empty()) {
    return std::nullopt;
  }
  Controller controller{.configuration = configuration->keys,
                        .counters = std::move(counters),
                        .qos = facts.all<model::Qos>(),
                        .associations = facts.all<model::Association>()};
  for (const std::string& name : inventory.partition_names(bank.now())) {
    if (const derive::Configuration* partition = inventory.partition(name, bank.now())) {
      controller.partitions.emplace(name, partition->keys);
    }
  }
  return controller;
}

const store::Cluster* cluster_of(const Bank& bank, const Controller& controller) {
  for (const store::Cluster& cluster : bank.clusters()) {
    if (equals_ignoring_case(cluster.name, controller.cluster_name()) ||
        (cluster.name_is_provisional && bank.clusters().size() == 1)) {
      return &cluster;
    }
  }
  return nullptr;
}

int64_t usage_factor(std::span<const model::Qos> all, std::string_view name) {
  const auto qos = std::ranges::find(all, Name(name), &model::Qos::name);
  return qos == all.end() ? k_millionths : std::llround(std::min(usage::usage_factor_of(*qos), 1e6) * k_millionths);
}

Amount minute_of(std::string_view resource) {
  return resource == k_mem ? of_mib_seconds(k_minute) : of_seconds(k_minute);
}

} // namespace tresor::bank
