// When each node was up, down or in maintenance.
#pragma once

#include "derive/inventory.hpp"

namespace tresor::usage {

enum class Service {
  up,
  maintenance, // In a maintenance reservation, where jobs may still run.
  planned,     // Powered down, or not yet delivered.
  down,
};

struct ServiceSpan {
  Window span;
  const derive::Hardware* hardware = nullptr; // Null if only a registration names the node.
  Service service = Service::up;
};

struct ServiceHistory {
  std::map<std::string, std::vector<ServiceSpan>, std::less<>> nodes; // In order, and only while part of the cluster.
  std::vector<Window> maintenance;                                    // Of any node.
  bool has_events = false;                                            // Otherwise outages are unknown.
};

ServiceHistory read_service(const model::Facts& facts, const derive::Inventory& inventory, Window window);

} // namespace tresor::usage
