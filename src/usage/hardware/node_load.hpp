// Fills a ledger from a cluster's jobs and its nodes' service.
#pragma once

#include "usage/hardware/node_time.hpp"
#include "usage/hardware/service.hpp"

namespace tresor::usage {

// The jobs of one cluster in the periods between edges.
struct JobSource {
  const store::Snapshot& snapshot;
  const store::Cluster& cluster;
  const derive::Inventory& inventory;
  std::span<const Instant> edges;

  Window window() const { return {edges.front(), edges.back()}; }
};

// Adds what the jobs held, each on the hardware that it started on. Returns the CPU seconds on unknown hardware.
int64_t add_allocations(NodeTimeTotals& node_time, Measure measure, const JobSource& jobs,
                        const store::Condition& condition);

// Adds capacity, down, planned down and stranded.
void add_service(NodeTimeTotals& node_time, const JobSource& jobs, const ServiceHistory& service);

} // namespace tresor::usage
