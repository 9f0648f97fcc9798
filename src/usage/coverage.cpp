#include "usage/coverage.hpp"

#include "base/calendar.hpp"
#include "base/text.hpp"

#include <fmt/format.h>

namespace tresor {
namespace {

std::string date_or_time(Instant moment, const Zone& zone) {
  return period_around(moment, CalendarUnit::day, zone).from == moment ? zone.date(moment) : zone.local_iso(moment);
}

} // namespace

std::vector<Window> uncovered_spans(const Snapshot& snapshot, const Cluster& cluster, Window window) {
  const auto records = CoverageRecords::load(snapshot.facts(cluster));
  Coverage coverage = records ? records->combined() : Coverage();
  if (!records) {
    coverage.add({.to = cluster.as_of});
  }
  return coverage.gaps_in(window);
}

std::string describe_span(Window span, const Zone& zone) {
  if (span.is_everything()) {
    return "at any time";
  }
  if (span.from == k_dawn) {
    return "before " + date_or_time(span.to, zone);
  }
  if (span.to == k_forever) {
    return "after " + date_or_time(span.from, zone);
  }
  return fmt::format("from {} to {}", date_or_time(span.from, zone), date_or_time(span.to, zone));
}

std::string command_to_fill(const Cluster& cluster, Window gap) {
  if (cluster.last_sync != 0 && gap.from >= cluster.as_of) {
    return "tresor sync --sacct";
  }
  // The day before, since --since is read in the caller's zone, which may not be the cluster's.
  return gap.from == k_dawn ? "tresor sync --sacct --full"
                            : "tresor sync --sacct --since " + cluster.zone().date(gap.from - k_day);
}

std::string what_to_import(const Cluster& cluster, std::span<const Window> gaps) {
  const std::string others =
      gaps.size() > 1 ? fmt::format(", and in {}", counted(std::ssize(gaps) - 1, "later gap")) : "";
  return fmt::format("The store lacks jobs of {} {}{}. Run '{}', or import an export of that time with --covers "
                     "FROM..TO.",
                     printable(cluster.name), describe_span(gaps.front(), cluster.zone()), others,
                     command_to_fill(cluster, gaps.front()));
}

} // namespace tresor
