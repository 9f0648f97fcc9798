#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

enum class OutageGrouping { total, outage, node, node_class, reason };

// An outage is one node's adjoining down or drain events, without power saving and maintenance. The selection's
// partitions, nodes and node traits choose the nodes.
void report_outages(const Site& site, const Selection& selection, OutageGrouping grouping, TableSink& table);

} // namespace tresor::usage
