#include "doctor/reconcile/reconcile.hpp"

#include "base/error.hpp"
#include "commands/registry.hpp"

#include <algorithm>
#include <array>

namespace tresor::commands {
namespace {

constexpr std::string_view k_reconcile_details =
    R"(Sets tresor's usage beside Slurm's own figure, for each account, user or QOS and each TRES. Each difference is
split into its causes, and what is left is shown as unexplained.

Slurm's figures come from an import or sync: the rollups in slurmdbd's database, the output of
`sreport cluster AccountUtilizationByUser`, or the counters in `scontrol show assoc_mgr`.

Examples:
  tresor reconcile --period last-month --tres gres/gpu
  tresor reconcile --account physics --by user --causes
  scontrol show assoc_mgr | tresor import --as-of now - && tresor reconcile --against counters --by qos)";

doctor::reconcile::Against figures_named(const std::optional<std::string>& name) {
  using enum doctor::reconcile::Against;
  if (name == "rollups") {
    return rollups;
  }
  if (name == "report") {
    return report;
  }
  return name == "counters" ? counters : sreport;
}

Outcome report_reconciliation(access::Context& context, const Arguments& arguments, TableSink& table) {
  using doctor::reconcile::Against;
  const std::vector<std::string> by = arguments.list("by");
  const doctor::reconcile::Request request{.selection = selection_from(arguments),
                                           .against = figures_named(arguments.value("against")),
                                           .is_by_qos = std::ranges::contains(by, "qos") || arguments.has("qos"),
                                           .shows_accounts = by.empty() || std::ranges::contains(by, "account"),
                                           .shows_users = std::ranges::contains(by, "user"),
                                           .includes_subtrees = arguments.has("tree"),
                                           .lists_causes = arguments.has("causes"),
                                           .tres = arguments.list("tres"),
                                           .most_named =
                                               static_cast<size_t>(arguments.number("name-jobs").value_or(5))};
  if (request.is_by_qos && (arguments.has("account") || arguments.has("user") || std::ranges::contains(by, "account") ||
                            request.shows_users)) {
    throw CallError("Slurm's figures are for accounts and users or for a QOS, so ask about one of the two");
  }
  if (request.against == Against::counters && (arguments.has("to") || arguments.has("period"))) {
    throw CallError("counters run up to the moment at which they were read, so only --from applies");
  }
  doctor::reconcile::reconcile(context.site(), request, table);
  return Outcome::success;
}

} // namespace

void add_reconcile_command(std::vector<Command>& commands) {
  using enum Option::Shape;
  std::vector<Option> options{
      {"against",
       value,
       "FIGURES",
       "Slurm's figures; by default the rollups, else an imported report",
       {"rollups", "report", "counters"}},
      {"by", list, "SUBJECTS", "What each row is about; account and user can be combined", {"account", "user", "qos"}},
      {"tres", list, "TRES", "Only these, such as cpu,gres/gpu"},
      {"tree", flag, "", "Include sub-accounts in each account, as sreport does"},
      {"causes", flag, "", "A row for each cause, with the jobs behind it"},
      {"name-jobs", value, "N", "How many jobs to name for each cause, the largest first; the default is 5"},
  };
  // Slurm's totals cannot be split by the other filters.
  constexpr auto k_filters =
      std::to_array<std::string_view>({"cluster", "account", "user", "qos", "from", "to", "period"});
  for (const Option& option : with_selection_options({})) {
    if (std::ranges::contains(k_filters, option.name)) {
      options.push_back(option);
    }
  }
  commands.push_back({.name = "reconcile",
                      .summary = "Explain why sreport and Slurm's counters differ from the jobs",
                      .details = std::string(k_reconcile_details),
                      .options = std::move(options),
                      .report = report_reconciliation});
}

} // namespace tresor::commands
