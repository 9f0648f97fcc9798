#pragma once

#include "base/settings.hpp"
#include "base/table.hpp"
#include "store/snapshot.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tresor {

// All that a question is answered from.
struct Site {
  const Snapshot& snapshot;
  const Settings& settings;
};

// Which jobs and what time a question is about, as the person wrote it. An empty list selects all.
struct Selection {
  std::vector<std::string> clusters;
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
  std::vector<std::string> qos;
  std::vector<std::string> states;
  std::vector<std::string> wckeys;
  std::vector<std::string> jobs;
  std::vector<std::string> where; // DIMENSION=VALUE.
  std::optional<std::string> name_part;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> period;
  bool only_suspect = false;
};

// A selection as it applies to one cluster, in whose zone the window is read.
struct Scope {
  const Cluster& cluster;
  Window window;
  JobFilter filter; // Includes the window.
};

// Of --from, --to and --period. Throws CallError for one that cannot be read or is empty.
Window window_of(const Selection& selection, const Zone& zone);

// Throws CallError for an unknown cluster, state or job id, and for a window that ends before it starts.
std::vector<Scope> resolve(const Site& site, const Selection& selection);

// Notes what every report on the selection must say: jobs without dates that a window leaves out, suspect records and
// stale data.
void add_selection_notes(const Site& site, const Selection& selection, TableSink& table);

} // namespace tresor
