// How many CPUs were allocated on each node at each moment, by all jobs.
#pragma once

#include "base/text.hpp"
#include "derive/inventory.hpp"
#include "store/snapshot.hpp"

#include <unordered_map>

namespace tresor {

// Reads a stretch of time when it is first asked about, so jobs should be asked about in the order of submission.
class NodeOccupancy {
public:
  NodeOccupancy(const Snapshot& snapshot, const Cluster& cluster, const Inventory& inventory)
      : m_snapshot(snapshot), m_cluster(cluster), m_inventory(inventory) {}

  // What cpu_seconds_on_nodes_of() reads.
  static JobColumns columns();

  // All that was allocated on the job's nodes while it held them, its own part included. Nothing if its nodes or its
  // times are unknown.
  Int cpu_seconds_on_nodes_of(const Job& job);

private:
  // What a node holds from a moment on, and has held until then.
  struct Level {
    Instant since = 0;
    int64_t cpus = 0;
    int64_t cpu_seconds_before = 0;
  };

  void read(Window window);

  const Snapshot& m_snapshot;
  const Cluster& m_cluster;
  const Inventory& m_inventory;
  Window m_window{0, 0};
  int64_t m_seconds_ahead = 0;
  std::unordered_map<std::string, std::vector<Level>, TextHash, std::equal_to<>> m_levels;
};

} // namespace tresor
