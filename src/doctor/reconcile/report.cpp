// Compares with the output of sreport that was imported.

#include "doctor/reconcile/comparison.hpp"
#include "model/reported_usage.hpp"

#include <fmt/format.h>

namespace tresor::doctor::reconcile {
namespace {

// The report's figure for one subject, which stands in place of the account.
struct ReportedFigure : model::ReportedUsage {
  int64_t seconds_beside_largest_row = 0;
};

Differences compare(const Comparison& comparison, std::span<const ReportedFigure> rows, const usage::AccountTree& tree,
                    Window period, Window rolled) {
  Differences all = comparison.differences();
  add_sreport_rules(comparison, period, rolled, all);
  if (comparison.is_by_account()) {
    all.add_subtrees(tree);
  }

  // A report may be about some accounts and TRES only.
  Differences differences = comparison.differences();
  int64_t slack = 0;
  for (const ReportedFigure& row : rows) {
    if (const std::optional<size_t> tres = comparison.tres.find(row.tres.value_or(""))) {
      Difference& line = differences.lines_of(row.account.value_or(""))[*tres];
      line = all.lines_of(row.account.value_or(""))[*tres];
      line.slurm = row.seconds.value_or(0);
      slack = std::max(slack, row.unit_seconds.value_or(1) / 2);
    }
  }
  recognise_first_job_bug(comparison, rolled, slack, comparison.is_by_account() ? &tree : nullptr, differences);
  for (const ReportedFigure& row : rows) {
    if (const std::optional<size_t> tres = comparison.tres.find(row.tres.value_or(""))) {
      Difference& line = differences.lines_of(row.account.value_or(""))[*tres];
      const int64_t half = row.unit_seconds.value_or(1) / 2;
      if (std::abs(line.unexplained()) > half &&
          std::abs(line.unexplained() - row.seconds_beside_largest_row) <= half) {
        line.share(Cause::listed_twice).seconds = row.seconds_beside_largest_row;
      }
      if (std::abs(line.unexplained()) <= half) {
        line.absorb(Cause::rounding, -half, half);
      }
    }
  }
  return differences;
}

std::vector<ReportedFigure> reported_figures(const Comparison& comparison) {
  std::vector<ReportedFigure> figures;
  if (!comparison.is_by_user) {
    for (const model::ReportedUsage& row : comparison.facts().all<model::ReportedUsage>()) {
      figures.emplace_back(row);
    }
    return figures;
  }
  for (const model::ReportedUserUsage& row : comparison.facts().all<model::ReportedUserUsage>()) {
    figures.emplace_back(row.usage, *row.usage.seconds - *row.largest_row_seconds).account =
        user_subject(*row.usage.account, *row.user);
  }
  return figures;
}

} // namespace

std::optional<Differences> against_report(const Comparison& comparison, Window window, TableSink& notes) {
  std::vector<ReportedFigure> rows = reported_figures(comparison);
  const auto period_of = [](const model::ReportedUsage& row) {
    return Window{row.start.value_or(0), row.end.value_or(0)};
  };
  std::erase_if(rows,
                [&](const model::ReportedUsage& row) { return period_of(row).clipped_to(window) != period_of(row); });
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

  const usage::AccountTree tree(comparison.facts());
  if (!tree.is_known() && comparison.is_by_account()) {
    notes.note("sreport includes sub-accounts, which are not known: import `sacctmgr -P show associations`.");
  }
  // The report does not say whether its last hour had been rolled up.
  Differences differences = compare(comparison, rows, tree, period, period);
  if (differences.has_unexplained()) {
    if (Differences shorter = compare(comparison, rows, tree, period, {period.from, period.to - k_hour});
        !shorter.has_unexplained()) {
      return shorter;
    }
  }
  return differences;
}

} // namespace tresor::doctor::reconcile
