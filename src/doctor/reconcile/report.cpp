// Compares with the output of sreport that was imported.

#include "doctor/reconcile/comparison.hpp"
#include "model/reported_usage.hpp"

#include <fmt/format.h>

namespace tresor::reconcile {
namespace {

Ledger compare(const Comparison& comparison, std::span<const ReportedUsage> rows, const AccountTree& tree,
               Window period, Window rolled) {
  Ledger all = comparison.ledger();
  add_sreport_rules(comparison, period, rolled, all);
  all.add_subtrees(tree);

  // A report may be about some accounts and TRES only.
  Ledger ledger = comparison.ledger();
  int64_t slack = 0;
  for (const ReportedUsage& row : rows) {
    if (const std::optional<size_t> tres = comparison.tres.find(row.tres.value_or(""))) {
      Line& line = ledger.lines_of(row.account.value_or(""))[*tres];
      line = all.lines_of(row.account.value_or(""))[*tres];
      line.slurm = row.seconds.value_or(0);
      slack = std::max(slack, row.unit_seconds.value_or(1) / 2);
    }
  }
  recognise_first_job_bug(comparison, rolled, slack, &tree, ledger);
  for (const ReportedUsage& row : rows) {
    if (const std::optional<size_t> tres = comparison.tres.find(row.tres.value_or(""))) {
      Line& line = ledger.lines_of(row.account.value_or(""))[*tres];
      const int64_t half = row.unit_seconds.value_or(1) / 2;
      if (std::abs(line.unexplained()) <= half) {
        line.absorb(Cause::rounding, -half, half);
      }
    }
  }
  return ledger;
}

} // namespace

std::optional<Ledger> against_report(const Comparison& comparison, Window window, TableSink& notes) {
  std::vector<ReportedUsage> rows = comparison.facts().all<ReportedUsage>();
  const auto period_of = [](const ReportedUsage& row) { return Window{row.start.value_or(0), row.end.value_or(0)}; };
  std::erase_if(rows, [&](const ReportedUsage& row) { return period_of(row).clipped_to(window) != period_of(row); });
  if (rows.empty() || comparison.is_by_qos) {
    return std::nullopt;
  }
  const Window period = period_of(
      std::ranges::max(rows, {}, [&](const auto& row) { return std::pair(row.end, period_of(row).seconds()); }));
  const bool has_others = std::erase_if(rows, [&](const auto& row) { return period_of(row) != period; }) > 0;
  const Zone& zone = comparison.cluster.zone();
  notes.note(fmt::format("The figures are for the period of the imported report, {} to {}.{}",
                         zone.local_iso(period.from), zone.local_iso(period.to),
                         has_others ? " --from and --to choose an earlier report." : ""));

  const AccountTree tree(comparison.facts());
  if (!tree.is_known()) {
    notes.note("sreport includes sub-accounts, which are not known: import `sacctmgr -P show associations`.");
  }
  // The report does not say whether its last hour had been rolled up.
  Ledger ledger = compare(comparison, rows, tree, period, period);
  if (ledger.has_unexplained()) {
    if (Ledger shorter = compare(comparison, rows, tree, period, {period.from, period.to - k_hour});
        !shorter.has_unexplained()) {
      return shorter;
    }
  }
  return ledger;
}

} // namespace tresor::reconcile
