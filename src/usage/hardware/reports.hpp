// The reports on nodes, features and waiting. Each throws an Error that says what to import if it lacks its input.
#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

struct UtilizationRequest {
  Selection selection;           // Its filters by traits of nodes select nodes; the others fill selected_seconds.
  std::vector<std::string> by;   // Traits of nodes, and at most one unit of time.
  std::vector<std::string> tres; // Of cpu, mem and gres/gpu; empty for all.
};

void report_utilization(const Site& site, const UtilizationRequest& request, TableSink& table);

enum class NodeView {
  nodes,   // A row for each node, as it last was in the window.
  history, // A row for each time that a node was unchanged.
  classes,
};

void report_nodes(const Site& site, const Selection& selection, NodeView view, TableSink& table);

enum class FeatureView {
  both,      // A row for each expression and the features that its jobs got.
  requested, // A row for each expression.
  delivered, // A row for each single feature.
};

void report_features(const Site& site, const Selection& selection, FeatureView view, TableSink& table);

// Reports the waits of the jobs that started in the window, and of those submitted in it that never started.
void report_waits(const Site& site, const Selection& selection, const std::vector<std::string>& by, TableSink& table);

} // namespace tresor::usage
