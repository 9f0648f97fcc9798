// --compare: a report beside the same report for an earlier window.
#pragma once

#include "usage/query/selection.hpp"

#include <functional>

namespace tresor::usage {

struct ComparisonRequest {
  Selection selection;
  Baseline baseline = Baseline::previous;
  std::string first_measure;  // The key of the first column that is not part of the grouping.
  bool has_row_limit = false; // If so, rows that only the earlier window has are left out.
};

// Runs the report for a selection. Selection::baseline is set for the earlier window, where no row may be left out.
using SelectionReport = std::function<void(const Selection& selection, TableSink& table)>;

// Adds KEY_before to each measure, and KEY_change to each number: a share of the earlier value, or for a ratio the
// difference. The change is unknown where either value is only a lower bound.
void report_comparison(const Site& site, const ComparisonRequest& request, const SelectionReport& report,
                       TableSink& table);

} // namespace tresor::usage
