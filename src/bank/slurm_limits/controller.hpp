// What a cluster's slurmctld and slurmdbd say about limits.
#pragma once

#include "bank/bank.hpp"
#include "model/accounting.hpp"
#include "model/counters.hpp"
#include "model/hardware.hpp"

namespace tresor::bank {

struct Controller {
  static constexpr int64_t k_over_partition_qos = 1 << 7; // In Qos::flags.

  model::KeyValues configuration;
  std::vector<model::Counter> counters;
  std::vector<model::Qos> qos;
  std::map<std::string, model::KeyValues> partitions;
  std::vector<model::Association> associations; // For the QOS that each may use.
  std::vector<std::string> database_clusters;   // All that share its slurmdbd. Empty if that is unknown.

  std::string cluster_name() const { return std::string(configuration.get("ClusterName").value_or("")); }
  bool qos_has_flag(std::string_view name, int64_t flag) const;
};

// Of the store's only cluster, if its configuration and counters have been imported.
std::optional<Controller> imported_controller(const Bank& bank);

// The store's cluster that the controller belongs to, or null.
const store::Cluster* cluster_of(const Bank& bank, const Controller& controller);

// UsageFactor in millionths. That of an unknown QOS is 1.
int64_t usage_factor(std::span<const model::Qos> all, std::string_view name);

// One of Slurm's minutes.
Amount minute_of(std::string_view resource);

} // namespace tresor::bank
