#include "usage/totals.hpp"

#include "slurm/tres.hpp"

#include <algorithm>
#include <map>

namespace tresor {
namespace {

// The window's ends stay, so that jobs without dates are counted only when it is everything.
std::vector<Instant> edges_of(const Site& site, const Scope& scope, std::optional<CalendarUnit> unit) {
  std::vector<Instant> edges{scope.window.from, scope.window.to};
  if (unit) {
    const Window held = site.snapshot.holdings(scope.cluster).period;
    const Window covered = scope.window.clipped_to({held.from, held.to + 1});
    if (covered.seconds() > 0) {
      edges.insert_range(edges.begin() + 1, period_edges(covered, *unit, scope.cluster.zone()));
      edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    }
  }
  return edges;
}

// What cannot be shared out goes to the first part.
Totals share_of(Totals whole, const Allocation& part, bool is_first) {
  Usage& usage = whole.usage;
  usage.cpu_seconds = part.cpus * usage.seconds;
  usage.gpu_seconds = part.gpus * usage.seconds;
  usage.mem_mib_seconds = part.mem_mib * usage.seconds;
  usage.node_seconds = part.nodes * usage.seconds;
  usage.billing_seconds = part.billing * usage.seconds;
  usage.gpu_seconds_recovered = usage.gpu_seconds_recovered != 0 ? usage.gpu_seconds : 0;
  usage.mem_mib_seconds_recovered = usage.mem_mib_seconds_recovered != 0 ? usage.mem_mib_seconds : 0;
  if (!is_first) {
    usage.seconds = usage.unknown_gpu_seconds_least = usage.unknown_gpu_seconds_most = 0;
  }
  return whole;
}

// A type of GPU goes to the parts that hold such GPUs, and any other TRES to the first. `type_place` is that of the
// GPU type in their keys, or past their end.
std::vector<int64_t> shares_of_tres(const Job& job, std::string_view tres,
                                    const std::vector<std::pair<Row, Allocation>>& parts, size_t type_place) {
  std::vector<int64_t> weights;
  for (const auto& [key, part] : parts) {
    if (tres.starts_with(slurm::k_typed_gpu_prefix)) {
      const Value type(std::string(tres.substr(slurm::k_typed_gpu_prefix.size())));
      weights.push_back(type_place >= key.size() || key[type_place] == type ? part.gpus : 0);
    } else {
      weights.push_back(weights.empty() ? 1 : 0);
    }
  }
  return apportion(slurm::tres_count(job.other_tres.value_or(""), tres).value_or(0), weights);
}

} // namespace

void Totals::add(const Totals& other) {
  usage.add(other.usage);
  jobs.add(other.jobs);
  never_started += other.never_started;
  other_seconds.resize(std::max(other_seconds.size(), other.other_seconds.size()));
  for (size_t i = 0; i < other.other_seconds.size(); ++i) {
    other_seconds[i] += other.other_seconds[i];
  }
}

GroupedTotals sum_usage(const Site& site, const std::vector<Scope>& scopes, const Grouping& grouping,
                        const std::vector<std::string>& other_tres) {
  std::map<Row, Totals> rows;
  GroupedTotals result{.whole = {.other_seconds = std::vector<int64_t>(other_tres.size())}};
  const std::vector<Column> columns = grouping.columns();
  const auto type_place = static_cast<size_t>(std::ranges::find(columns, "gpu_type", &Column::key) - columns.begin());
  std::optional<Grouping::Keys> keys;
  for (const Scope& scope : scopes) {
    keys = grouping.keys(scope.cluster);
    JobColumns by = keys->columns();
    if (keys->splits_jobs()) { // Counts are shared out, not sums, so that splitting by time too still adds up.
      by.append_range(allocation_columns());
      by.emplace_back(&Job::recovered);
    }
    if (!other_tres.empty()) {
      by.emplace_back(&Job::other_tres);
    }
    const std::vector<Instant> edges = edges_of(site, scope, grouping.unit());
    site.snapshot.tally(
        scope.cluster, scope.filter, by, edges, [&](const Job& group, size_t period, const Tally& tally) {
          Totals totals{tally.usage, tally.present};
          for (const std::string& name : other_tres) {
            totals.other_seconds.push_back(slurm::tres_count(group.other_tres.value_or(""), name).value_or(0) *
                                           tally.usage.seconds);
          }
          const auto moment = period == Snapshot::k_undated ? std::nullopt : std::optional(edges[period]);
          if (keys->splits_jobs()) {
            const auto parts = keys->parts(group, allocation_of(group), moment);
            for (size_t place = 0; place < parts.size(); ++place) {
              Totals share = share_of(totals, parts[place].second, place == 0);
              for (size_t tres = 0; tres < other_tres.size(); ++tres) {
                share.other_seconds[tres] =
                    shares_of_tres(group, other_tres[tres], parts, type_place)[place] * tally.usage.seconds;
              }
              rows[parts[place].first].add(share);
            }
          } else {
            rows[keys->key(group, moment)].add(totals);
          }
          totals.jobs = tally.arriving;
          result.whole.add(totals);
        });
  }
  while (!rows.empty()) {
    auto node = rows.extract(rows.begin());
    result.rows.emplace_back(std::move(node.key()), std::move(node.mapped()));
  }
  const auto precedes = [&](const auto& left, const auto& right) { return keys->precedes(left.first, right.first); };
  if (!std::ranges::is_sorted(result.rows, precedes)) {
    std::ranges::stable_sort(result.rows, precedes);
  }
  return result;
}

void count_never_started(const Site& site, std::vector<Scope> scopes, const Grouping& grouping, GroupedTotals& totals) {
  for (Scope& scope : scopes) {
    scope.filter.condition = all_of({scope.filter.condition, equals(&Job::started, 0)});
  }
  const GroupedTotals found = sum_usage(site, scopes, grouping);
  const std::map<Row, Totals> by_key(found.rows.begin(), found.rows.end());
  for (auto& [key, row] : totals.rows) {
    if (const auto same = by_key.find(key); same != by_key.end()) {
      row.never_started = same->second.jobs.all;
    }
  }
  totals.whole.never_started = found.whole.jobs.all;
}

} // namespace tresor
