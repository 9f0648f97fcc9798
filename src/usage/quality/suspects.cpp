#include "usage/quality/suspects.hpp"

#include "base/text.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

SuspectCounts suspects_in(const Site& site, std::span<const Scope> scopes) {
  SuspectCounts counts;
  for (const Scope& scope : scopes) {
    count_suspects(site.snapshot, scope.cluster, scope.filter, counts);
  }
  return counts;
}

} // namespace

store::Condition is_suspect(const std::vector<model::SuspectPart>& parts) {
  std::vector<std::string> names;
  for (const model::SuspectCause& cause : model::suspect_causes()) {
    if (std::ranges::contains(parts, cause.part)) {
      names.emplace_back(cause.name);
    }
  }
  return store::is_in(&model::Job::suspect, names);
}

void count_suspects(const store::Snapshot& snapshot, const store::Cluster& cluster, store::JobFilter filter,
                    SuspectCounts& counts) {
  filter.condition = store::all_of({store::is_set(&model::Job::suspect), std::move(filter.condition)});
  const std::array all_time{Window().from, Window().to};
  snapshot.aggregate(cluster, filter, {&model::Job::suspect}, all_time,
                     [&](const model::Job& group, size_t, const model::UsageTotals& totals) {
                       counts[std::string(*group.suspect)] += totals.arriving.all;
                     });
}

std::optional<std::string> suspect_note(const SuspectCounts& counts, const std::vector<model::SuspectPart>& parts) {
  int64_t jobs = 0;
  std::vector<std::string> causes;
  for (const model::SuspectCause& cause : model::suspect_causes()) {
    if (const auto found = counts.find(cause.name); found != counts.end() && std::ranges::contains(parts, cause.part)) {
      jobs += found->second;
      causes.push_back(fmt::format("{} {}", with_commas(found->second), cause.name));
    }
  }
  if (jobs == 0) {
    return std::nullopt;
  }
  const bool is_of_measurements = parts == std::vector{model::SuspectPart::measurement};
  return fmt::format("{} {} suspect {} ({}); only the plausible part counts. 'tresor jobs --suspect' lists {}.",
                     counted(jobs, "job"), jobs == 1 ? "has a" : "have",
                     fmt::format("{}{}", is_of_measurements ? "measurement" : "record", jobs == 1 ? "" : "s"),
                     fmt::join(causes, ", "), jobs == 1 ? "it" : "them");
}

void add_suspect_note(const Site& site, std::span<const Scope> scopes, TableSink& table) {
  if (const auto note = suspect_note(suspects_in(site, scopes))) {
    table.note(*note);
  }
}

void add_suspect_measurement_note(const Site& site, std::span<const Scope> scopes, TableSink& table) {
  if (const auto note = suspect_note(suspects_in(site, scopes), {model::SuspectPart::measurement})) {
    table.note(*note);
  }
}

} // namespace tresor::usage
