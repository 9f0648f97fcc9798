#include "base/text.hpp"
#include "doctor/examination.hpp"
#include "model/accounting.hpp"
#include "usage/quality/coverage.hpp"

#include <fmt/format.h>

namespace tresor::doctor {
namespace {

std::vector<std::string> ways_to_fill(const store::Cluster& cluster, Window gap) {
  const std::string from = gap.from != k_min_time ? cluster.zone().local_iso(gap.from) : "";
  return {usage::command_to_fill(cluster, gap),
          "# If Slurm has purged these jobs, import an older dump of its database. If there were none, say so:",
          fmt::format("# echo 'JobID|State' | tresor import --cluster {} --covers {}..{} -", cluster.name, from,
                      cluster.zone().local_iso(gap.to))};
}

} // namespace

void check_coverage(const Examination& cluster, Findings& findings) {
  const store::Cluster& stored = cluster.scope().cluster;
  const std::vector<Window> gaps =
      usage::gaps_in_report(store::coverage_of(cluster.snapshot(), stored), stored, cluster.scope().window);
  if (model::find_property(cluster.facts(), model::k_database_stalled_property) == "yes") {
    findings.push_back(
        {.check = "database-stalled",
         .severity = Severity::error,
         .evidence =
             fmt::format("The data ends at {}, because the last sync found no later sign of life in Slurm's database.",
                         stored.zone().local_iso(stored.as_of)),
         .fix = {"# Check that slurmdbd and any replica are running, and this machine's clock. Then sync again."}});
  }
  if (model::find_property(cluster.facts(), model::k_jobs_hidden_property) == "yes") {
    findings.push_back({.check = "jobs-hidden",
                        .severity = Severity::error,
                        .evidence = "PrivateData hides other users' jobs from the user who runs the sync.",
                        .fix = {"# Make that user a Slurm operator, or sync as one:",
                                "sacctmgr modify user NAME set AdminLevel=Operator", "tresor sync --sacct"}});
    return;
  }
  for (const Window& gap : gaps) {
    findings.push_back({.check = gap.from == k_min_time ? "history-cut" : "data-gap",
                        .severity = Severity::warning,
                        .evidence = fmt::format("The store lacks jobs {}, so usage in that time is a lower bound and "
                                                "its months cannot be closed.",
                                                usage::describe_span(gap, stored.zone())),
                        .fix = ways_to_fill(stored, gap)});
  }
}

} // namespace tresor::doctor
