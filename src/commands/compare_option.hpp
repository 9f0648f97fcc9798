// --compare, for the reports that take it.
#pragma once

#include "commands/command.hpp"
#include "usage/reports/comparison.hpp"

namespace tresor::commands {

Option compare_option();

// Runs the report on the arguments' selection, and with --compare on the earlier window too. `first_measure` is the key
// of its first column after those of the grouping.
Outcome report_and_compare(access::Context& context, const Arguments& arguments, std::string first_measure,
                           const usage::SelectionReport& report, TableSink& table);

} // namespace tresor::commands
