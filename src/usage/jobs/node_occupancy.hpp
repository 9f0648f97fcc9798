// How many CPUs were allocated on each node at each moment, by all jobs.
#pragma once

#include "base/text.hpp"
#include "derive/inventory.hpp"
#include "store/snapshot.hpp"

#include <unordered_map>

namespace tresor::usage {

// It loads the jobs of a time window on demand, so ask about jobs in the order of submission.
class NodeOccupancy {
public:
  NodeOccupancy(const store::Snapshot& snapshot, const store::Cluster& cluster, const derive::Inventory& inventory)
      : m_snapshot(snapshot), m_cluster(cluster), m_inventory(inventory) {}

  // What cpu_seconds_on_nodes_of() reads.
  static model::JobColumns columns();

  // The CPU seconds of all jobs on this job's nodes while it ran, its own included. Unknown without its nodes or times.
  Int cpu_seconds_on_nodes_of(const model::Job& job);

private:
  // The CPUs allocated on a node from a moment on, and its CPU seconds until then.
  struct Level {
    Instant since = 0;
    int64_t cpus = 0;
    int64_t cpu_seconds_before = 0;
  };

  void read(Window window);

  const store::Snapshot& m_snapshot;
  const store::Cluster& m_cluster;
  const derive::Inventory& m_inventory;
  Window m_window{0, 0};
  int64_t m_seconds_ahead = 0;
  std::unordered_map<std::string, std::vector<Level>, TextHash, std::equal_to<>> m_levels;
};

} // namespace tresor::usage
