#pragma once

#include "usage/query/selection.hpp"

namespace tresor::usage {

// One row for each cluster: what the store holds, and how old it is.
void report_status(const Site& site, const Selection& selection, TableSink& table);

} // namespace tresor::usage
