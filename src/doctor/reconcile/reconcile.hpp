#pragma once

#include "usage/query/selection.hpp"

namespace tresor::doctor::reconcile {

enum class Against {
  sreport, // The rollups, or without them an imported report.
  rollups,
  report,
  counters,
};

struct Request {
  usage::Selection selection; // Its clusters, window, and accounts and users, or QOS.
  Against against = Against::sreport;
  bool is_by_qos = false;
  bool shows_accounts = true;
  bool shows_users = false;
  bool includes_subtrees = false; // Reports and counters always do.
  bool lists_causes = false;      // A row for each cause, and not for each TRES.
  std::vector<std::string> tres;  // All if empty.
  size_t most_named = 5;
};

// Throws an Error that says what to import if Slurm's figures are missing.
void reconcile(const usage::Site& site, const Request& request, TableSink& table);

} // namespace tresor::doctor::reconcile
