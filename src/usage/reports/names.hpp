// The names that a filter can take.
#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

struct NamesRequest {
  std::string kind; // A dimension, or node.
  std::vector<std::string> clusters;
  std::vector<std::string> names; // If any, only these are listed, and each that does not exist gets a note.
};

// The names that jobs of any time have. The accounts above theirs count too.
void report_names(const Site& site, const NamesRequest& request, TableSink& table);

// Notes each user, account, partition, QOS and wckey in the selection that no job of any time has. Looking takes a pass
// over all jobs, so a filter with one name is checked only if the report found nothing.
void note_unknown_names(const Site& site, const Selection& selection, bool found_jobs, TableSink& table);

} // namespace tresor::usage
