#include "usage/reports/status_report.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"
#include "usage/quality/coverage.hpp"
#include "usage/quality/freshness.hpp"

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

// The columns from covered_from on.
Row coverage_cells(const store::Snapshot& snapshot, const store::Cluster& cluster) {
  const Zone& zone = cluster.zone();
  const model::Coverage coverage = store::coverage_of(snapshot, cluster);
  std::vector<std::string> gaps;
  for (const Window& gap : gaps_in_report(coverage, cluster, {.to = cluster.as_of})) {
    gaps.push_back(fmt::format("{}..{}", gap.from != k_min_time ? zone.iso(gap.from) : "", zone.iso(gap.to)));
  }
  std::vector<std::string> lines;
  for (const Window& span : coverage.spans()) {
    lines.push_back(fmt::format("Has all jobs {}.", describe_span(span, zone)));
  }
  const Window whole = lines.empty() ? Window{0, 0} : Window{coverage.spans().front().from, coverage.end()};
  if (lines.empty()) {
    lines.emplace_back("Has no period with all its jobs.");
  }
  return {moment_of(std::max<Instant>(whole.from, 0), zone), moment_of(whole.to, zone), std::ssize(gaps),
          fmt::to_string(fmt::join(gaps, ",")), fmt::to_string(fmt::join(lines, "\n"))};
}

} // namespace

void report_status(const Site& site, const Selection& selection, TableSink& table) {
  using enum ColumnType;
  const std::vector<Scope> scopes = resolve(site, selection);
  table.columns(std::vector<Column>{
      {"cluster", "Cluster"},
      {"zone", "Zone"},
      {"slurm_release", "Slurm"},
      {"from", "From", time},
      {"to", "To", time},
      {"jobs", "Jobs", count},
      {"steps", "Steps", count},
      {"unfinished_jobs", "Unfinished", count},
      {"as_of", "As of", time, true},
      {"age_seconds", "Age", duration, true},
      {"", "Age"},
      {"stale", "Stale", boolean, true},
      {"bytes", "Bytes", count, true},
      {"", "Size"},
      {"last_import", "Last import", time, true},
      {"last_sync", "Last sync", time, true},
      {"covered_from", "Covered from", time, true},
      {"covered_to", "Covered to", time, true},
      {"gaps", "Gaps", count, true},
      {"uncovered", "Uncovered", text, true},
      {.heading = "Coverage", .is_paragraph = true},
  });
  const std::optional<store::ImportRecord> last = site.snapshot.last_import();
  for (const Scope& scope : scopes) {
    const store::Cluster& cluster = scope.cluster;
    const Zone& zone = cluster.zone();
    const store::ClusterContents held = site.snapshot.contents(cluster);
    const Int age = cluster.as_of != 0 ? Int(std::max<int64_t>(now() - cluster.as_of, 0)) : Int();
    Row row{cluster.name,
            cluster.zone_name,
            value_of(model::find_property(site.snapshot.facts(cluster), model::property::k_slurm_release)),
            moment_of(held.period.from, zone),
            moment_of(held.period.to, zone),
            held.jobs,
            held.steps,
            held.unfinished_jobs,
            moment_of(cluster.as_of, zone),
            value_of(age),
            value_of(age.transform(rough_duration)),
            is_stale(site, cluster),
            held.bytes,
            fmt::format("{:.1f} MiB", static_cast<double>(held.bytes) / (1 << 20)),
            moment_of(last ? last->finished : 0, zone),
            moment_of(cluster.last_sync, zone)};
    row.append_range(coverage_cells(site.snapshot, cluster));
    table.row(row);
    if (const auto note = coverage_note(site.snapshot, cluster, {})) {
      table.note(*note);
    }
    if (const auto warning = cluster.last_sync != 0 ? freshness_warning(site, cluster, {}) : std::nullopt) {
      table.note(*warning);
    }
  }
  if (last && !scopes.empty()) {
    table.note(fmt::format("Last import: {} at {}, with {} new, {} updated and {} unchanged.", last->sources,
                           scopes[0].cluster.zone().local_iso(last->finished), with_commas(last->added),
                           with_commas(last->updated), with_commas(last->unchanged)));
  }
}

} // namespace tresor::usage
