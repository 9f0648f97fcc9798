#include "commands/compare_option.hpp"

namespace tresor::commands {

Option compare_option() {
  return {.name = "compare",
          .placeholder = "WINDOW",
          .help = "Add the figures of an earlier window, or of the same part of it if this one is not over",
          .choices = {"previous", "last-year"}};
}

Outcome report_and_compare(access::Context& context, const Arguments& arguments, std::string first_measure,
                           const usage::SelectionReport& report, TableSink& table) {
  if (!arguments.has("compare")) {
    report(selection_from(arguments), table);
    return Outcome::success;
  }
  usage::report_comparison(
      context.site(),
      {.selection = selection_from(arguments),
       .baseline = arguments.value("compare") == "previous" ? usage::Baseline::previous : usage::Baseline::last_year,
       .first_measure = std::move(first_measure),
       .has_row_limit = arguments.has("limit")},
      report, table);
  return Outcome::success;
}

} // namespace tresor::commands
