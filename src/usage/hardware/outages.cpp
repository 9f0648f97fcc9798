#include "usage/hardware/outages.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/node_state.hpp"
#include "usage/hardware/node_events.hpp"
#include "usage/hardware/node_selection.hpp"

#include <algorithm>

namespace tresor::usage {
namespace {

// Slurm ends a failed node's jobs when it marks the node down, but the two records can be a little apart.
constexpr int64_t k_failure_tolerance_seconds = 10 * k_minute;

struct Outage {
  Window span; // Ends at k_max_time while it lasts.
  std::optional<std::string> reason;
  int64_t jobs_killed = 0;
};

struct NodeOutages {
  std::vector<Outage> outages;         // In order.
  std::vector<Instant> other_failures; // When jobs failed on the node without an outage.
};

using OutagesByNode = std::map<std::string, NodeOutages, std::less<>>;

bool is_outage(const model::Event& event) {
  using namespace slurm::node_state;
  const int64_t state = event.state.value_or(k_down);
  const bool is_broken = (state & k_base) == k_down || (state & (k_drain | k_fail)) != 0;
  return !event.node->empty() && is_broken && (state & k_maintenance) == 0;
}

OutagesByNode merged_outages(std::vector<model::Event> events) {
  std::erase_if(events, [](const model::Event& event) { return !is_outage(event); });
  std::ranges::stable_sort(events, {}, &model::Event::start);
  OutagesByNode nodes;
  for (const model::Event& event : events) {
    const Window span{*event.start, event.end.value_or(0) != 0 ? std::max(*event.end, *event.start) : k_max_time};
    std::vector<Outage>& outages = nodes[*event.node].outages;
    if (!outages.empty() && span.from <= outages.back().span.to) {
      outages.back().span.to = std::max(outages.back().span.to, span.to);
    } else {
      outages.push_back({.span = span, .reason = event.reason});
    }
  }
  return nodes;
}

Outage* outage_begun_near(NodeOutages& node, Instant moment) {
  const auto distance = [&](const Outage& outage) { return std::abs(outage.span.from - moment); };
  const auto nearest = std::ranges::min_element(node.outages, {}, distance);
  return nearest != node.outages.end() && distance(*nearest) <= k_failure_tolerance_seconds ? &*nearest : nullptr;
}

// Returns false if no node can be blamed.
bool attribute_failure(const model::Job& job, OutagesByNode& nodes) {
  const Instant end = *job.end;
  if (!job.failed_node.value_or("").empty()) {
    NodeOutages& node = nodes[std::string(*job.failed_node)];
    // A node that is draining can fail long after its outage began.
    const auto lasting = std::ranges::find_if(node.outages, [&](const Outage& one) { return one.span.contains(end); });
    if (Outage* outage = lasting != node.outages.end() ? &*lasting : outage_begun_near(node, end)) {
      ++outage->jobs_killed;
    } else {
      node.other_failures.push_back(end);
    }
    return true;
  }
  Outage* nearest = nullptr;
  for (const std::string& name :
       slurm::expand_hostlist(job.node_list.value_or("")).value_or(std::vector<std::string>())) {
    const auto node = nodes.find(name);
    Outage* outage = node != nodes.end() ? outage_begun_near(node->second, end) : nullptr;
    if (outage != nullptr &&
        (nearest == nullptr || std::abs(outage->span.from - end) < std::abs(nearest->span.from - end))) {
      nearest = outage;
    }
  }
  if (nearest != nullptr) {
    ++nearest->jobs_killed;
  }
  return nearest != nullptr;
}

struct OutageTotals {
  int64_t outages = 0;
  int64_t node_seconds = 0;
  int64_t repairs = 0;
  int64_t repair_seconds = 0;
  int64_t jobs_killed = 0;

  void add(const OutageTotals& other) {
    outages += other.outages;
    node_seconds += other.node_seconds;
    repairs += other.repairs;
    repair_seconds += other.repair_seconds;
    jobs_killed += other.jobs_killed;
  }

  Row cells(bool are_outages_known) const {
    if (!are_outages_known) {
      return {Value(), Value(), Value(), jobs_killed > 0 ? Value(jobs_killed) : Value()};
    }
    return {outages, node_seconds, repairs > 0 ? Value((repair_seconds + (repairs / 2)) / repairs) : Value(),
            jobs_killed};
  }
};

class OutageReport {
public:
  OutageReport(const Site& site, const Selection& selection, OutageGrouping grouping, TableSink& table)
      : m_site(site), m_selection(selection), m_grouping(grouping), m_table(table) {}

  void write() {
    m_selection.refuse_job_filters();
    const std::vector<Scope> scopes = resolve(m_site, m_selection.jobs());
    if (m_grouping == OutageGrouping::node_class || m_selection.uses_hardware()) {
      require_inventory(m_site, scopes);
    }
    std::vector<Column> columns = key_columns(scopes.size() > 1);
    Row last(columns.size());
    columns.insert(columns.end(), {{"outages", "Outages", ColumnType::count},
                                   {"node_seconds", "Node", ColumnType::usage},
                                   {"mean_repair_seconds", "Mean repair", ColumnType::duration},
                                   {"jobs_killed", "Jobs killed", ColumnType::count}});
    for (const Scope& scope : scopes) {
      add_cluster(scope);
    }
    m_table.columns(columns);
    last.append_range(m_total.cells(m_has_events));
    if (m_grouping == OutageGrouping::total) {
      m_table.row(last);
      return;
    }
    for (const auto& [key, totals] : m_groups) {
      Row row = key;
      row.append_range(totals.cells(m_has_events));
      m_table.row(row);
    }
    m_table.totals(last);
  }

private:
  std::vector<Column> key_columns(bool shows_cluster) const {
    const Column cluster{"cluster", "Cluster", ColumnType::text, !shows_cluster};
    switch (m_grouping) {
    case OutageGrouping::outage:
      return {{"start", "Start", ColumnType::time},
              {"end", "End", ColumnType::time},
              cluster,
              {"node", "Node"},
              {"reason", "Reason"}};
    case OutageGrouping::node:
      return {cluster, {"node", "Node"}};
    case OutageGrouping::node_class:
      return {cluster, {"class", "Class"}};
    case OutageGrouping::reason:
      return {{"reason", "Reason"}};
    case OutageGrouping::total:
      break;
    }
    return {};
  }

  Row key_of(const store::Cluster& cluster, const std::string& node, const Value& node_class,
             const Outage& outage) const {
    const Zone& zone = cluster.zone();
    switch (m_grouping) {
    case OutageGrouping::outage:
      return {Moment{outage.span.from, &zone},
              outage.span.to != k_max_time ? Value(Moment{outage.span.to, &zone}) : Value(), cluster.name, node,
              value_of(outage.reason)};
    case OutageGrouping::node:
      return {cluster.name, node};
    case OutageGrouping::node_class:
      return {cluster.name, node_class};
    case OutageGrouping::reason:
      return {value_of(outage.reason)};
    case OutageGrouping::total:
      break;
    }
    return {};
  }

  void attribute_failed_jobs(const Scope& scope, OutagesByNode& nodes) {
    const store::JobQuery query{
        .filter = {.condition =
                       store::all_of({store::equals(&model::Job::state, std::string("NODE_FAIL")),
                                      store::at_least(&model::Job::end, std::max<Instant>(scope.window.from, 1)),
                                      store::less_than(&model::Job::end, scope.window.to)})},
        .columns = {&model::Job::end, &model::Job::failed_node, &model::Job::node_list}};
    int64_t unexplained = 0;
    m_site.snapshot.scan(scope.cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
      unexplained += attribute_failure(job, nodes) ? 0 : 1;
      return true;
    });
    if (unexplained > 0) {
      m_table.note(fmt::format("Not counted on {}: {} that ended in NODE_FAIL with no failed node and no outage near.",
                               printable(scope.cluster.name), counted(unexplained, "job")));
    }
  }

  void add_cluster(const Scope& scope) {
    const store::Cluster& cluster = scope.cluster;
    const NodeEvents checked(m_site.snapshot.facts(cluster));
    if (const std::optional<std::string> note = checked.note(cluster.name)) {
      m_table.note(*note);
    }
    const std::vector<model::Event>& events = checked.plausible;
    m_has_events = m_has_events || !events.empty();
    if (events.empty()) {
      m_table.note(fmt::format("The outages of {} are unknown; import a dump of slurmdbd's database or the output of "
                               "'sacctmgr -P show event'.",
                               printable(cluster.name)));
    }
    // An outage that lasts counts up to the newest data.
    Instant newest = std::max(cluster.as_of, m_site.snapshot.contents(cluster).period.to);
    for (const model::Event& event : events) {
      newest = std::max({newest, *event.start, event.end.value_or(0)});
    }
    const Window window = scope.window.clipped_to({k_min_time, newest});
    OutagesByNode nodes = merged_outages(events);
    attribute_failed_jobs(scope, nodes);

    const Fleet fleet(m_site, cluster);
    const auto add = [&](const std::string& node, const Outage& outage, const OutageTotals& totals) {
      const derive::Hardware* hardware = fleet.inventory().node(node, outage.span.from);
      if (m_selection.matches(fleet, node, hardware)) {
        const Value node_class = hardware != nullptr ? Value(fleet.class_of(node, *hardware)) : Value();
        m_groups[key_of(cluster, node, node_class, outage)].add(totals);
        m_total.add(totals);
      }
    };
    for (const auto& [name, node] : nodes) {
      for (const Outage& outage : node.outages) {
        const int64_t seconds = outage.span.clipped_to(window).seconds();
        const bool is_in_window = seconds > 0 || scope.window.contains(outage.span.from);
        const bool is_repaired = is_in_window && outage.span.to != k_max_time;
        if (is_in_window || outage.jobs_killed > 0) {
          add(name, outage,
              {.outages = is_in_window ? 1 : 0,
               .node_seconds = seconds,
               .repairs = is_repaired ? 1 : 0,
               .repair_seconds = is_repaired ? outage.span.seconds() : 0,
               .jobs_killed = outage.jobs_killed});
        }
      }
      for (const Instant failure : node.other_failures) {
        add(name, {.span = {failure, failure}}, {.jobs_killed = 1});
      }
    }
  }

  const Site& m_site;
  NodeSelection m_selection;
  OutageGrouping m_grouping;
  TableSink& m_table;
  std::map<Row, OutageTotals> m_groups;
  OutageTotals m_total;
  bool m_has_events = false;
};

} // namespace

void report_outages(const Site& site, const Selection& selection, OutageGrouping grouping, TableSink& table) {
  OutageReport(site, selection, grouping, table).write();
}

} // namespace tresor::usage
