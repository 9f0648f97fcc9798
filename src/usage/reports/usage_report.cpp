#include "usage/reports/usage_report.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/tres.hpp"
#include "usage/accounts/account_dimensions.hpp"
#include "usage/efficiency/energy.hpp"
#include "usage/quality/row_coverage.hpp"
#include "usage/query/totals.hpp"
#include "usage/reports/names.hpp"
#include "usage/reports/top_groups.hpp"
#include "usage/reports/tree_grouping.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

using Rows = std::vector<std::pair<Row, Totals>>;

constexpr std::string_view k_energy = "energy";

struct Measure {
  std::string name;
  Column column;
  std::function<Value(const Totals&)> value;
};

std::string resource_name(std::string_view typed) {
  const std::string name = lower(typed);
  if (const model::AllocatedResource* resource = model::find_allocated_resource(name == "memory" ? "mem" : name)) {
    return std::string(resource->name);
  }
  return name.contains('/') ? std::string(typed) : name;
}

// Those beside the usual five, all of which have a slash in their name.
std::vector<std::string> other_tres_of(const std::vector<std::string>& names) {
  std::vector<std::string> others;
  for (const std::string& name : names) {
    if (name.contains('/') && !std::ranges::contains(others, name)) {
      others.push_back(name);
    } else if (!name.contains('/') && name != k_energy &&
               !std::ranges::contains(model::k_allocated_resources, name, &model::AllocatedResource::name)) {
      throw CallError("unknown resource {}; give cpu, gpu, mem, node, billing, energy or a name such as "
                      "gres/gpu:a100 or license/matlab",
                      in_quotes(name));
    }
  }
  return others;
}

// Whether a sum of 0 may stand on nothing but jobs that never started.
bool has_doubtful_zero(const Totals& totals) {
  return std::ranges::any_of(model::k_allocated_resources, [&](const model::AllocatedResource& resource) {
    return totals.jobs.*resource.unknown > 0 && totals.usage.*resource.seconds == 0;
  });
}

std::vector<Measure> measures_of(const std::vector<std::string>& shown, const std::vector<std::string>& others,
                                 const Totals& whole) {
  std::vector<Measure> measures{
      {"jobs", {"jobs", "Jobs", ColumnType::count}, [](const Totals& totals) { return totals.jobs.all; }}};
  for (const model::AllocatedResource& resource : model::k_allocated_resources) {
    measures.push_back({std::string(resource.name),
                        {std::string(resource.key), std::string(resource.heading), resource.type,
                         !std::ranges::contains(shown, resource.name), resource.name == shown[0]},
                        [&resource](const Totals& totals) {
                          const int64_t unknown = totals.jobs.*resource.unknown;
                          const bool is_unknown = unknown > 0 && unknown >= totals.jobs.all - totals.never_started;
                          // Jobs that are known to have had some GPUs rule out a total of 0.
                          const bool is_false_zero = resource.name == "gpu" && totals.usage.gpu_seconds == 0 &&
                                                     totals.usage.unknown_gpu_seconds_least > 0;
                          return is_unknown || is_false_zero ? Value() : Value(totals.usage.*resource.seconds);
                        }});
  }
  for (size_t i = 0; i < others.size(); ++i) {
    const ColumnType type = model::is_counted_in_mib(others[i]) ? ColumnType::mib_usage : ColumnType::usage;
    measures.push_back({others[i],
                        {others[i] + "_seconds", others[i], type, false, others[i] == shown[0]},
                        [i](const Totals& totals) { return totals.other_seconds[i]; }});
  }
  if (std::ranges::contains(shown, k_energy)) {
    for (const EnergyFigure& figure : energy_figures(whole.energy)) {
      measures.push_back({figure.column.key == "energy_joules" ? std::string(k_energy) : "", figure.column,
                          [figure](const Totals& totals) { return figure.value(totals.energy); }});
    }
  }
  const bool shows_gpus = std::ranges::contains(shown, "gpu");
  const auto add = [&](Column column, bool is_shown, std::function<Value(const Totals&)> value) {
    column.json_only = !is_shown;
    measures.push_back({"", std::move(column), std::move(value)});
  };
  add({"gpu_seconds_recovered", "Recovered GPU", ColumnType::usage},
      shows_gpus && whole.usage.gpu_seconds_recovered > 0,
      [](const Totals& totals) { return totals.usage.gpu_seconds_recovered; });
  add({"gpu_unknown_jobs", "Jobs with unknown GPUs", ColumnType::count}, shows_gpus && whole.jobs.gpu_unknown > 0,
      [](const Totals& totals) { return totals.jobs.gpu_unknown; });
  add({"gpu_seconds_least", "Least GPU", ColumnType::usage}, false,
      [](const Totals& totals) { return totals.usage.gpu_seconds + totals.usage.unknown_gpu_seconds_least; });
  add({"gpu_seconds_most", "Most GPU", ColumnType::usage}, false, [](const Totals& totals) {
    return totals.jobs.gpu_unbounded > 0 ? Value() : totals.usage.gpu_seconds + totals.usage.unknown_gpu_seconds_most;
  });
  add({"mem_mib_seconds_recovered", "Recovered memory", ColumnType::mib_usage}, false,
      [](const Totals& totals) { return totals.usage.mem_mib_seconds_recovered; });
  add({"mem_unknown_jobs", "Jobs with unknown memory", ColumnType::count}, false,
      [](const Totals& totals) { return totals.jobs.mem_unknown; });
  add({"cpu_unknown_jobs", "Jobs with unknown CPUs", ColumnType::count}, false,
      [](const Totals& totals) { return totals.jobs.cpu_unknown; });
  add({"node_unknown_jobs", "Jobs with unknown nodes", ColumnType::count}, false,
      [](const Totals& totals) { return totals.jobs.node_unknown; });
  add({"billing_unknown_jobs", "Jobs with unknown billing", ColumnType::count}, false,
      [](const Totals& totals) { return totals.jobs.billing_unknown; });
  add({"suspect_jobs", "Suspect jobs", ColumnType::count}, whole.jobs.suspect > 0,
      [](const Totals& totals) { return totals.jobs.suspect; });
  return measures;
}

void add_usage_notes(const Totals& whole, const std::vector<std::string>& shown, TableSink& table) {
  if (whole.jobs.all == 0) {
    table.note("No job matches.");
  }
  for (const model::AllocatedResource& resource : model::k_allocated_resources) {
    if (whole.jobs.*resource.unknown > 0 && std::ranges::contains(shown, resource.name)) {
      table.note(fmt::format("The {} of {} of {} {} unknown, and not in the totals.", resource.noun,
                             with_commas(whole.jobs.*resource.unknown), counted(whole.jobs.all, "job"),
                             resource.noun.ends_with('s') ? "are" : "is"));
    }
  }
  const model::Usage& usage = whole.usage;
  const auto hours = [](int64_t seconds) { return static_cast<double>(seconds) / k_hour; };
  if (whole.jobs.gpu_unknown > 0 && whole.jobs.gpu_unbounded == 0 && std::ranges::contains(shown, "gpu")) {
    table.note(fmt::format("With them, the total lies between {:.2f} and {:.2f} GPU hours.",
                           hours(usage.gpu_seconds + usage.unknown_gpu_seconds_least),
                           hours(usage.gpu_seconds + usage.unknown_gpu_seconds_most)));
  }
  if (usage.mem_mib_seconds_recovered > 0 && std::ranges::contains(shown, "mem")) {
    table.note("Some memory was not recorded and is recovered; 'tresor jobs --fields job_id,mem_source' says how.");
  }
}

void note_unknown_gpu_types(const Site& site, const std::vector<Scope>& scopes, TableSink& table) {
  int64_t jobs = 0;
  const GroupedTotals by_type = sum_usage(site, scopes, Grouping(site, {"gpu-type"}));
  for (const auto& [key, totals] : by_type.rows) {
    jobs += key[0] == Value() || key[0] == Value(std::string(k_untyped_gpus)) ? totals.jobs.all : 0;
  }
  if (jobs > 0) {
    table.note(fmt::format("The totals by type of GPU leave out {} whose type is unknown.", counted(jobs, "job")));
  }
}

bool is_measured_tres(std::string_view tres) {
  return tres == "gres/gpuutil" || tres == "gres/gpumem" || tres.starts_with("fs/") || tres.starts_with("ic/");
}

std::set<std::string> tracked_tres(const Site& site) {
  std::set<std::string> names;
  for (const store::Cluster& cluster : site.snapshot.clusters()) {
    for (const model::TresType& type : site.snapshot.facts(cluster).all<model::TresType>()) {
      if (type.name->contains('/') && !is_measured_tres(*type.name)) {
        names.insert(*type.name);
      }
    }
  }
  return names;
}

std::set<std::string> tres_of_jobs(const Site& site, bool includes_hidden) {
  std::set<std::string> names;
  for (const store::Cluster& cluster : site.snapshot.clusters()) {
    site.snapshot.aggregate(cluster,
                            {.condition = store::is_set(&model::Job::other_tres), .includes_hidden = includes_hidden},
                            {&model::Job::other_tres}, std::array{k_min_time, k_max_time},
                            [&](const model::Job& group, size_t, const model::UsageTotals&) {
                              for (const slurm::TresEntry& entry : slurm::tres_entries(*group.other_tres)) {
                                names.emplace(entry.name);
                              }
                            });
  }
  return names;
}

// A total of 0 is right for a TRES that Slurm tracks or that other jobs have. Any other name is a slip, or was never
// recorded. No name is suggested that only hidden jobs have.
void require_known_tres(const Site& site, const std::string& name) {
  std::set<std::string> known = tracked_tres(site);
  if (known.contains(name) || tres_of_jobs(site, true).contains(name)) {
    return;
  }
  if (is_measured_tres(name)) {
    throw CallError("{} is measured and not allocated, so it has no usage; see 'tresor efficiency'", in_quotes(name));
  }
  known.merge(tres_of_jobs(site, false));
  const std::vector<std::string_view> names(known.begin(), known.end());
  throw CallError("no job in the store has {}, so its usage is unknown.{} Slurm records only what "
                  "AccountingStorageTRES lists.",
                  in_quotes(name), suggestion(name, names));
}

// Adds each row to those of all accounts above it.
Rows with_ancestors(const Rows& rows, const TreeGrouping& tree, const Grouping::Keys& keys) {
  const auto precedes = [&](const Row& left, const Row& right) { return keys.precedes(left, right); };
  std::map<Row, Totals, decltype(precedes)> sums(precedes);
  for (const auto& [key, totals] : rows) {
    for (const Row& above : tree.with_ancestors(key)) {
      sums[above].add(totals);
    }
  }
  return {sums.begin(), sums.end()};
}

const Measure& measure_named(const std::vector<Measure>& measures, const std::string& name) {
  const auto measure = std::ranges::find(measures, resource_name(name), &Measure::name);
  if (measure == measures.end() || name.empty()) {
    throw CallError("cannot sort by {}; give jobs, cpu, gpu, mem, node, billing or a name from --tres",
                    in_quotes(name));
  }
  return *measure;
}

} // namespace

void report_usage(const Site& site, const UsageRequest& request, TableSink& table) {
  std::vector<std::string> shown(request.tres.size());
  std::ranges::transform(request.tres, shown.begin(), resource_name);
  shown = shown.empty() ? std::vector<std::string>{"cpu", "gpu", "mem", "billing"} : shown;
  const std::vector<std::string> others = other_tres_of(shown);
  const TreeGrouping tree(site, request.by, request.as_tree, request.level);
  const Grouping& grouping = tree.grouping();
  std::vector<Column> columns = tree.columns();
  const size_t key_count = columns.size();

  const std::vector<Scope> scopes = resolve(site, request.selection);
  GroupedTotals sums = sum_usage(site, scopes, grouping, others);
  if (std::ranges::any_of(sums.rows, has_doubtful_zero, &Rows::value_type::second)) {
    count_never_started(site, scopes, grouping, sums);
  }
  if (std::ranges::contains(shown, k_energy)) {
    for (const std::string& note : add_energy(site, scopes, grouping, sums)) {
      table.note(note);
    }
  }
  auto& [rows, whole] = sums;
  for (size_t i = 0; i < others.size(); ++i) {
    if (whole.other_seconds[i] == 0) {
      require_known_tres(site, others[i]);
    }
  }
  if (request.as_tree && !rows.empty()) {
    rows = with_ancestors(rows, tree, grouping.keys(scopes[0].cluster));
    recount_tree_jobs(site, scopes, grouping, tree.account_place(), sums);
  }
  if (key_count == 0) {
    rows = {{{}, whole}};
  }
  const std::vector<Measure> measures = measures_of(shown, others, whole);
  if (request.top && !scopes.empty()) {
    rows = top_groups(rows, sole_dimension_index(grouping), *request.top,
                      measure_named(measures, request.sort.value_or(shown[0])).value, grouping.keys(scopes[0].cluster));
  } else if (request.sort) {
    const Measure& measure = measure_named(measures, *request.sort);
    std::ranges::stable_sort(rows, std::greater(), [&](const auto& row) { return measure.value(row.second); });
  }
  if (request.limit && *request.limit < std::ssize(rows)) {
    table.note(
        fmt::format("These are {} of {}; the total is of all.", *request.limit, counted(std::ssize(rows), "row")));
    rows.resize(static_cast<size_t>(*request.limit));
  }

  Row last(columns.size());
  for (const Measure& measure : measures) {
    columns.push_back(measure.column);
    last.push_back(measure.value(whole));
  }
  columns.push_back(RowCoverage::column());
  table.columns(columns);
  RowCoverage coverage(site, scopes, grouping);
  for (auto& [row, totals] : rows) {
    const Value is_covered = request.selection.jobs.empty() ? coverage.of_row(row) : Value(true);
    row = tree.cells(std::move(row));
    for (const Measure& measure : measures) {
      row.push_back(measure.value(totals));
    }
    row.push_back(is_covered);
    table.row(std::exchange(row, {}));
  }
  if (key_count > 0) {
    last.push_back(request.selection.jobs.empty() ? coverage.of_total() : Value(true));
    table.totals(last);
  }
  add_usage_notes(whole, shown, table);
  if (std::ranges::any_of(others, [](std::string_view name) { return name.starts_with(slurm::k_typed_gpu_prefix); })) {
    note_unknown_gpu_types(site, scopes, table);
  }
  for (const Scope& scope : scopes) {
    if (tree.follows_tree() && request.selection.accounts.empty()) {
      add_account_tree_note(site, scope.cluster, table);
    }
  }
  note_unknown_names(site, request.selection, whole.jobs.all > 0, table);
  coverage.add_notes(table);
  if (!request.selection.nodes.empty()) {
    table.note("Each job counts whole, with its other nodes. 'tresor utilization --node' has those nodes' own hours.");
  }
  add_selection_notes(site, request.selection, table);
}

} // namespace tresor::usage
