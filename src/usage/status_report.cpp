#include "usage/status_report.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"
#include "usage/freshness.hpp"

#include <fmt/format.h>

namespace tresor {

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
  });
  const std::optional<ImportRecord> last = site.snapshot.last_import();
  for (const Scope& scope : scopes) {
    const Cluster& cluster = scope.cluster;
    const Zone& zone = cluster.zone();
    const Holdings held = site.snapshot.holdings(cluster);
    const Int age = cluster.as_of != 0 ? Int(std::max<int64_t>(now() - cluster.as_of, 0)) : Int();
    table.row(Row{cluster.name, cluster.zone_name,
                  value_of(find_property(site.snapshot.facts(cluster), property::k_slurm_release)),
                  moment_of(held.period.from, zone), moment_of(held.period.to, zone), held.jobs, held.steps,
                  held.unfinished_jobs, moment_of(cluster.as_of, zone), value_of(age),
                  value_of(age.transform(rough_duration)), is_stale(site, cluster), held.bytes,
                  fmt::format("{:.1f} MiB", static_cast<double>(held.bytes) / (1 << 20)),
                  moment_of(last ? last->finished : 0, zone), moment_of(cluster.last_sync, zone)});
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

} // namespace tresor
