#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/tres.hpp"
#include "usage/hardware/node_events.hpp"
#include "usage/hardware/node_load.hpp"
#include "usage/hardware/reports.hpp"
#include "usage/hardware/utilization_total.hpp"
#include "usage/quality/coverage.hpp"
#include "usage/quality/suspects.hpp"
#include "usage/reports/names.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// Nodes times periods, beyond which a report by node is refused.
constexpr size_t k_most_cells = 20'000'000;

// Those that nodes have a capacity of.
constexpr auto k_node_resources = std::to_array<std::string_view>({"cpu", "mem", slurm::k_gpu});

struct Layout {
  std::vector<NodeTrait> traits;
  std::optional<CalendarUnit> unit;
  size_t unit_position = 0;
  std::vector<Column> columns;
};

Layout layout_of(const std::vector<std::string>& by) {
  Layout layout;
  for (const std::string& name : by) {
    const std::optional<NodeTrait> trait = find_node_trait(name);
    const std::optional<CalendarUnit> unit = parse_calendar_unit(name);
    if (std::ranges::count(by, name) > 1 || (unit && layout.unit)) {
      throw CallError("--by takes each name once, and one unit of time");
    }
    if (unit) {
      layout.unit = unit;
      layout.unit_position = layout.columns.size();
      layout.columns.push_back({name, upper(name.substr(0, 1)) + name.substr(1)});
    } else if (trait) {
      layout.traits.push_back(*trait);
      layout.columns.push_back(column_of(layout.traits.back()));
    } else if (name != "cluster") {
      throw CallError("nodes cannot be grouped by {}.{} Use has-gpu, class, partition, feature, gpu-type, node, or a "
                      "unit of time from hour to year",
                      in_quotes(name), suggestion(name, k_node_trait_names));
    }
  }
  return layout;
}

bool selects_jobs(const Selection& selection) {
  return !selection.users.empty() || !selection.accounts.empty() || !selection.qos.empty() ||
         !selection.states.empty() || !selection.wckeys.empty() || !selection.jobs.empty() || selection.name_part ||
         selection.search || selection.only_suspect || !selection.where.empty();
}

class UtilizationReport {
public:
  UtilizationReport(const Site& site, const UtilizationRequest& request, TableSink& table)
      : m_site(site), m_request(request), m_table(table), m_layout(layout_of(request.by)),
        m_selection(request.selection), m_has_selected(selects_jobs(m_selection.jobs())) {}

  void write() {
    const std::vector<Scope> scopes = resolve(m_site, m_selection.jobs());
    require_inventory(m_site, scopes);
    if (std::ranges::none_of(scopes, [&](const Scope& scope) { return has_dated_jobs(scope.cluster); })) {
      throw Error("there are no jobs with dates, so every node would look idle; import sacct's output or a dump of "
                  "slurmdbd's database");
    }
    m_shows_cluster = scopes.size() > 1 || std::ranges::contains(m_request.by, "cluster");
    m_table.columns(columns());
    m_total = UtilizationTotal(columns());
    for (const Scope& scope : scopes) {
      write_cluster(scope);
    }
    write_total();
    add_notes();
    note_unknown_names(m_site, m_request.selection, false, m_table);

    // The allocated time includes all jobs, whatever the filters select.
    const Selection& asked = m_request.selection;
    const Selection all_jobs{.clusters = asked.clusters,
                             .from = asked.from,
                             .to = asked.to,
                             .period = asked.period,
                             .baseline = asked.baseline};
    add_suspect_note(m_site, resolve(m_site, all_jobs), m_table);
  }

private:
  bool has_dated_jobs(const store::Cluster& cluster) const {
    const store::ClusterContents contents = m_site.snapshot.contents(cluster);
    return contents.jobs > contents.undated_jobs;
  }

  bool shows(std::string_view tres) const {
    return m_request.tres.empty() || std::ranges::contains(m_request.tres, tres);
  }

  std::vector<Column> columns() const {
    using enum ColumnType;
    std::vector<Column> all = m_layout.columns;
    all.insert(all.begin(), {"cluster", "Cluster", text, !m_shows_cluster});
    all.insert(all.end(), {{"tres", "Resource"},
                           {"capacity_seconds", "Capacity", usage},
                           {"allocated_seconds", "Allocated", usage},
                           {"down_seconds", "Down", usage},
                           {"planned_down_seconds", "Planned down", usage},
                           {"idle_seconds", "Idle", usage},
                           {"utilization", "Utilisation", ratio},
                           {"stranded_seconds", "Stranded", usage, !shows(slurm::k_gpu)},
                           {"selected_seconds", "Selected jobs", usage, !m_has_selected},
                           {"selected_utilization", "Their share", ratio, !m_has_selected},
                           {"overcommitted_seconds", "Overcommitted", usage, true},
                           {"unknown_jobs", "Unknown jobs", count, true},
                           {.key = "unit", .heading = "Unit", .json_only = true, .is_unit = true},
                           {"covered", "Covered", boolean, true}});
    return all;
  }

  // The window, less the time before the nodes are known and after the data ends.
  Window window_of(const Scope& scope, const derive::Inventory& inventory, const model::Coverage& coverage) const {
    const store::ClusterContents contents = m_site.snapshot.contents(scope.cluster);
    Instant first_node = k_max_time;
    for (const auto& [name, node] : inventory.nodes()) {
      first_node = node.presence.empty() ? first_node : std::min(first_node, node.presence.front().from);
    }
    const Instant first = first_node >= contents.period.from - k_day ? first_node : contents.period.from;
    return scope.window.clipped_to(
        {.from = scope.window.from == k_min_time ? first : first_node, .to = coverage.end()});
  }

  void note_time_left_out(const Scope& scope, Window window, const model::Coverage& coverage) {
    const store::Cluster& cluster = scope.cluster;
    const Zone& zone = cluster.zone();
    const std::vector<Window> parts = coverage.covered_in(window);
    const Instant first_job = m_site.snapshot.contents(cluster).period.from;
    if (parts.empty()) {
      m_table.note(fmt::format("The window has no time for which the nodes and all jobs of {} are known.",
                               printable(cluster.name)));
    } else if (parts.size() > 1 || parts.front().from > std::max(scope.window.from, first_job) ||
               (scope.window.to != k_max_time && parts.back().to < scope.window.to)) {
      m_table.note(fmt::format("This covers {} to {}{}, for which the jobs and nodes of {} are known.",
                               zone.local_iso(parts.front().from), zone.local_iso(parts.back().to),
                               parts.size() > 1 ? " without its gaps" : "", printable(cluster.name)));
    } else if (window.from < first_job - k_day && coverage.spans().front().from == k_min_time) {
      m_table.note(fmt::format("The first job of {} is of {}; the time before it counts as idle.",
                               printable(cluster.name), zone.date(first_job)));
    }
    if (const auto note = coverage_note(m_site.snapshot, cluster, scope.window)) {
      m_table.note(*note);
    }
  }

  // The periods asked for, cut again at the ends of each gap.
  std::vector<Instant> edges_of(Window window, const model::Coverage& coverage, const Zone& zone) const {
    std::vector<Instant> edges;
    for (const Window& part : coverage.covered_in(window)) {
      edges.append_range(m_layout.unit ? period_edges(part, *m_layout.unit, zone) : std::vector{part.from, part.to});
    }
    return edges;
  }

  // Leaves out the gaps, and joins the parts of a period that they have cut.
  void write_rows(const Scope& scope, const model::Coverage& coverage, std::span<const Instant> edges,
                  const NodeTimeTotals& node_time, bool knows_outages) {
    const store::Cluster& cluster = scope.cluster;
    Row row_key;
    NodeTimeTotals::MeasureTotals sums;
    bool is_covered = true;
    const auto write_sums = [&] {
      for (const std::string_view tres : k_node_resources) {
        write_row(row_key, *model::find_allocated_resource(tres), sums, knows_outages, is_covered);
      }
    };
    node_time.each([&](Row key, size_t period, const NodeTimeTotals::MeasureTotals& measure_totals) {
      if (!coverage.covers({.from = edges[period], .to = edges[period + 1]})) {
        return;
      }
      Window asked = scope.window;
      if (m_layout.unit) {
        key.insert(key.begin() + static_cast<std::ptrdiff_t>(m_layout.unit_position),
                   period_label(edges[period], *m_layout.unit, cluster.zone()));
        asked = asked.clipped_to(period_around(edges[period], *m_layout.unit, cluster.zone()));
      }
      key.insert(key.begin(), cluster.name);
      if (key != row_key) {
        write_sums();
        row_key = std::move(key);
        sums = {};
        is_covered = gaps_in_report(coverage, cluster, asked).empty();
      }
      for (size_t measure = 0; measure < sums.size(); ++measure) {
        sums[measure].usage.add(measure_totals[measure].usage);
        sums[measure].present.add(measure_totals[measure].present);
      }
    });
    write_sums();
  }

  void write_cluster(const Scope& scope) {
    const store::Cluster& cluster = scope.cluster;
    const Fleet fleet(m_site, cluster);
    if (!fleet.inventory().has_nodes() || !has_dated_jobs(cluster)) {
      m_table.note(fmt::format("{} is left out: import its {}.", printable(cluster.name),
                               fleet.inventory().has_nodes() ? "jobs" : "slurm.conf"));
      return;
    }
    const model::Coverage coverage = store::coverage_of(m_site.snapshot, cluster);
    const Window window = window_of(scope, fleet.inventory(), coverage);
    note_time_left_out(scope, window, coverage);
    const std::vector<Instant> edges = edges_of(window, coverage, cluster.zone());
    if (edges.empty()) {
      return;
    }
    NodeTimeTotals node_time(fleet, m_layout.traits, m_selection, edges);
    if (node_time.needs_names() && edges.size() * fleet.inventory().nodes().size() > k_most_cells) {
      throw CallError("that is more than {} nodes times periods; narrow the window or use a longer unit",
                      with_commas(k_most_cells));
    }
    const JobSource jobs{m_site.snapshot, cluster, fleet.inventory(), edges};
    const ServiceHistory service = read_service(m_site.snapshot.facts(cluster), fleet.inventory(), window);
    add_service(node_time, jobs, service);
    const int64_t unplaced = add_allocations(node_time, Measure::allocated, jobs, {});
    if (m_has_selected) {
      add_allocations(node_time, Measure::selected, jobs, scope.filter.condition);
    }
    write_rows(scope, coverage, edges, node_time, service.has_events);
    add_cluster_notes(cluster, service, unplaced);
  }

  // Where the parts exceed the capacity, each is cut to what those before it leave, as in Slurm's own totals.
  void write_row(Row row, const model::AllocatedResource& resource, const NodeTimeTotals::MeasureTotals& measure_totals,
                 bool knows_outages, bool is_covered) {
    const auto totals_of = [&](Measure measure) -> const model::UsageTotals& {
      return measure_totals.at(static_cast<size_t>(measure));
    };
    const auto seconds = [&](Measure measure) { return totals_of(measure).usage.*resource.seconds; };
    const int64_t capacity = seconds(Measure::capacity);
    if ((capacity == 0 && seconds(Measure::allocated) == 0) || !shows(resource.tres)) {
      return;
    }
    const int64_t allocated = std::min(seconds(Measure::allocated), capacity);
    const int64_t down = std::min(seconds(Measure::down), capacity - allocated);
    const int64_t planned = std::min(seconds(Measure::planned_down), capacity - allocated - down);
    const int64_t idle = capacity - allocated - down - planned;
    const int64_t excess = seconds(Measure::allocated) - allocated;
    const int64_t unknown_jobs = totals_of(Measure::allocated).present.*resource.unknown;
    const bool is_known = allocated > 0 || unknown_jobs == 0;
    const auto if_known = [&](Value value) { return is_known ? std::move(value) : Value(); };
    const Value share = capacity > 0 ? Value(static_cast<double>(allocated) / static_cast<double>(capacity)) : Value();
    const int64_t selected = m_has_selected ? seconds(Measure::selected) : seconds(Measure::allocated);
    const Value selected_share =
        capacity > 0 ? Value(static_cast<double>(selected) / static_cast<double>(capacity)) : Value();
    const int64_t stranded = resource.tres == slurm::k_gpu ? std::min(seconds(Measure::stranded), idle) : 0;

    row.insert(row.end(),
               {std::string(resource.tres), capacity, if_known(allocated), knows_outages ? Value(down) : Value(),
                knows_outages || planned > 0 ? Value(planned) : Value(), if_known(idle), if_known(share),
                if_known(stranded), if_known(selected), if_known(selected_share), excess, unknown_jobs,
                std::string(model::is_counted_in_mib(resource.tres) ? "MiB" : ""), is_covered});
    m_has_rows = true;
    m_table.row(row);
    m_total.add(row);
    m_shows_memory |= resource.tres == "mem";
    if (excess > 0) {
      m_overcommitted.insert(resource.noun);
    }
    if (unknown_jobs > 0) {
      m_partly_unknown.insert(resource.noun);
    }
  }

  // Resources do not add up, and a node can be in several partitions and have several features.
  void write_total() {
    const bool has_overlap = std::ranges::contains(m_layout.traits, NodeTrait::partition) ||
                             std::ranges::contains(m_layout.traits, NodeTrait::feature);
    const Row total = m_total.row(m_layout.columns.empty());
    if (m_request.tres.size() == 1 && !has_overlap && !total.empty() &&
        (m_shows_cluster || !m_layout.columns.empty())) {
      m_table.totals(total);
    }
  }

  void add_cluster_notes(const store::Cluster& cluster, const ServiceHistory& service, int64_t unplaced_cpu_seconds) {
    const auto undescribed = std::ranges::count_if(service.nodes, [](const auto& node) {
      return std::ranges::contains(node.second, nullptr, &ServiceSpan::hardware);
    });
    if (undescribed > 0 || unplaced_cpu_seconds > 0) {
      m_table.note(fmt::format("Left out of {}: {} that nothing describes, and {} CPU hours of jobs on unknown nodes. "
                               "Import a slurm.conf of that time with --as-of, and jobs with their NodeList.",
                               printable(cluster.name), counted(undescribed, "registered node"),
                               with_commas((unplaced_cpu_seconds + k_hour - 1) / k_hour)));
    }
    if (const auto note = NodeEvents(m_site.snapshot.facts(cluster)).note(cluster.name)) {
      m_table.note(*note);
    }
    if (!service.has_events) {
      m_table.note(fmt::format(
          "The outages of {} are unknown, so idle includes any down time; import a dump of slurmdbd's database "
          "or the output of 'sacctmgr -P show event'.",
          printable(cluster.name)));
    }
    if (const int64_t undated = m_site.snapshot.contents(cluster).undated_jobs; undated > 0) {
      m_table.note(fmt::format("Left out of {}: {} without dates.", printable(cluster.name), counted(undated, "job")));
    }
  }

  void add_notes() {
    if (!m_has_rows && !m_selection.is_everything()) {
      m_table.note("No node matches.");
    }
    if (m_shows_memory) {
      m_table.note("Memory is counted in GiB, and in JSON in MiB.");
    }
    for (const NodeTrait trait : {NodeTrait::partition, NodeTrait::feature}) {
      if (std::ranges::contains(m_layout.traits, trait)) {
        m_table.note(fmt::format("A node counts, with all its jobs, under each {} that it has.", column_of(trait).key));
      }
    }
    for (const std::string_view noun : m_partly_unknown) {
      m_table.note(fmt::format("Slurm did not record the {} of some jobs, so allocated is at least and idle at most "
                               "what is shown; see 'tresor doctor'.",
                               noun));
    }
    for (const std::string_view noun : m_overcommitted) {
      m_table.note(fmt::format("In some rows jobs held more than the nodes' {}; the excess is left out, and is "
                               "overcommitted_seconds in JSON.",
                               noun));
    }
  }

  const Site& m_site;
  const UtilizationRequest& m_request;
  TableSink& m_table;
  Layout m_layout;
  NodeSelection m_selection;
  bool m_has_selected;
  UtilizationTotal m_total{{}};
  bool m_shows_cluster = false;
  bool m_shows_memory = false;
  bool m_has_rows = false;
  std::set<std::string_view> m_partly_unknown;
  std::set<std::string_view> m_overcommitted;
};

} // namespace

void report_utilization(const Site& site, const UtilizationRequest& request, TableSink& table) {
  UtilizationReport(site, request, table).write();
}

} // namespace tresor::usage
