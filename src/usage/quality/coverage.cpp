#include "usage/quality/coverage.hpp"

#include "base/calendar.hpp"
#include "base/text.hpp"
#include "model/accounting.hpp"

#include <fmt/format.h>

namespace tresor::usage {
namespace {

std::string date_or_time(Instant moment, const Zone& zone) {
  return period_around(moment, CalendarUnit::day, zone).from == moment ? zone.date(moment) : zone.local_iso(moment);
}

} // namespace

std::vector<Window> uncovered_spans(const store::Snapshot& snapshot, const store::Cluster& cluster, Window window) {
  return store::coverage_of(snapshot, cluster).gaps_in(window);
}

std::vector<Window> gaps_in_report(const model::Coverage& coverage, const store::Cluster& cluster, Window window) {
  if (cluster.as_of == 0) {
    return {};
  }
  // An export's last jobs run on past the time that it covers. A question with no end is about the export, not that.
  const bool ends_with_export = window.to == k_max_time && cluster.last_sync == 0 && coverage.end() > window.from;
  return coverage.gaps_in(window.clipped_to({.to = ends_with_export ? coverage.end() : cluster.as_of}));
}

std::optional<std::string> coverage_note(const store::Snapshot& snapshot, const store::Cluster& cluster,
                                         Window window) {
  const std::vector<Window> gaps = gaps_in_report(store::coverage_of(snapshot, cluster), cluster, window);
  if (gaps.empty()) {
    return std::nullopt;
  }
  if (model::find_property(snapshot.facts(cluster), model::k_jobs_hidden_property) == "yes") {
    return fmt::format("The store lacks other users' jobs of {} {}, because PrivateData hides them. For all jobs, run "
                       "'tresor sync --sacct' as a Slurm operator.",
                       printable(cluster.name), describe_span(gaps.back(), cluster.zone()));
  }
  return what_to_import(cluster, gaps);
}

std::string describe_span(Window span, const Zone& zone) {
  if (span.is_everything()) {
    return "at any time";
  }
  if (span.from == k_min_time) {
    return "before " + date_or_time(span.to, zone);
  }
  if (span.to == k_max_time) {
    return "after " + date_or_time(span.from, zone);
  }
  return fmt::format("from {} to {}", date_or_time(span.from, zone), date_or_time(span.to, zone));
}

std::string command_to_fill(const store::Cluster& cluster, Window gap) {
  if (cluster.last_sync != 0 && gap.from >= cluster.as_of) {
    return "tresor sync --sacct";
  }
  // The day before, since --since is read in the caller's zone, which may not be the cluster's.
  return gap.from == k_min_time ? "tresor sync --sacct --full"
                                : "tresor sync --sacct --since " + cluster.zone().date(gap.from - k_day);
}

std::string what_to_import(const store::Cluster& cluster, std::span<const Window> gaps) {
  const std::string others =
      gaps.size() > 1 ? fmt::format(", and in {}", counted(std::ssize(gaps) - 1, "later gap")) : "";
  return fmt::format("The store lacks jobs of {} {}{}. Run '{}', or import an export of that time with --covers "
                     "FROM..TO.",
                     printable(cluster.name), describe_span(gaps.front(), cluster.zone()), others,
                     command_to_fill(cluster, gaps.front()));
}

} // namespace tresor::usage
