#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/hardware/dimensions.hpp"
#include "usage/hardware/fleet.hpp"
#include "usage/hardware/reports.hpp"
#include "usage/query/scope_aggregation.hpp"
#include "usage/query/totals.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace tresor::usage {
namespace {

// The resources that the report shows. Tables have only the first two.
constexpr auto k_feature_resources = std::to_array<std::string_view>({"cpu", "gpu", "mem", "node"});
constexpr size_t k_resources_in_tables = 2;

struct FeatureTotals : Totals {
  int64_t requesting_jobs = 0;
  int64_t requesting_cpu_seconds = 0;
};

// Jobs that agree in their request, their hardware and, if that is of several kinds, their size.
struct JobGroup {
  const model::Job& job;
  model::JobCounts counts; // Leaves out the jobs that an earlier slice counted.
  std::span<const ShareUsage> selected;
  const derive::Inventory& inventory;
  std::optional<slurm::Constraint> constraint;
};

std::vector<Column> feature_columns(FeatureView view) {
  using enum ColumnType;
  std::vector<Column> columns{view == FeatureView::delivered ? Column{"feature", "Feature"}
                                                             : Column{"features_requested", "Requested"}};
  if (view == FeatureView::both) {
    columns.insert(columns.end(), {{"features_matched", "Matched"}, {"features_used", "Delivered"}});
  }
  columns.push_back({"jobs", "Jobs", count});
  for (size_t index = 0; index < k_feature_resources.size(); ++index) {
    Column& column = columns.emplace_back(model::find_allocated_resource(k_feature_resources[index])->column());
    column.json_only = index >= k_resources_in_tables;
  }
  columns.push_back({"gpu_unknown_jobs", "Jobs with unknown GPUs", count, true});
  if (view == FeatureView::delivered) {
    columns.insert(columns.end(),
                   {{"requesting_jobs", "Jobs that named it", count}, {"requesting_cpu_seconds", "Their CPU", usage}});
  }
  return columns;
}

// The requested features that the job got. For a|b, that is the alternative that was chosen.
Value matched_features(const JobGroup& group) {
  if (!group.job.features_used || !group.job.constraints) {
    return {};
  }
  std::vector<std::string> named = group.constraint ? group.constraint->features() : std::vector<std::string>();
  const std::vector<std::string_view> used = split(*group.job.features_used, ',');
  std::erase_if(named, [&](const std::string& feature) { return !std::ranges::contains(used, feature); });
  return fmt::to_string(fmt::join(named, ","));
}

class FeatureReport {
public:
  explicit FeatureReport(FeatureView view) : m_view(view) {}

  void add_cluster(const Site& site, const Scope& scope) {
    const derive::Inventory inventory(site.snapshot.facts(scope.cluster));
    Scope started = scope;
    started.filter.condition = store::all_of({scope.filter.condition, store::equals(&model::Job::started, int64_t{1})});
    const Grouping::Keys keys = Grouping(site, {}).keys(scope, {.hardware = m_view == FeatureView::delivered});
    bool is_counted = false;
    aggregate_scope(site.snapshot, started, keys,
                    {&model::Job::constraints, &model::Job::node_kinds, &model::Job::features_used, &model::Job::nodes},
                    std::array{scope.window.from, scope.window.to}, [&](const Slice& slice) {
                      is_counted = is_counted && slice.continues();
                      if (!slice.selected.empty()) {
                        add({.job = slice.group,
                             .counts = std::exchange(is_counted, true) ? slice.totals.arriving : slice.totals.present,
                             .selected = slice.selected,
                             .inventory = inventory,
                             .constraint = slurm::Constraint::parse(slice.group.constraints.value_or(""))});
                      }
                    });
  }

  void write(TableSink& table) const {
    if (m_view == FeatureView::requested && m_jobs > 0 && m_unknown_requests == m_jobs) {
      throw Error(
          "no job says which features it asked for; import sacct's output with the field Constraints, or a dump "
          "of slurmdbd's database (Slurm 19.05 or later)");
    }
    std::vector<std::pair<Row, FeatureTotals>> sums(m_sums.begin(), m_sums.end());
    std::ranges::stable_sort(sums, std::greater(), [](const auto& entry) { return entry.second.usage.cpu_seconds; });
    table.columns(feature_columns(m_view));
    for (auto& [row, sum] : sums) {
      row.emplace_back(sum.jobs.all);
      for (const std::string_view name : k_feature_resources) {
        row.push_back(sum.seconds_of(*model::find_allocated_resource(name)));
      }
      row.emplace_back(sum.jobs.gpu_unknown);
      if (m_view == FeatureView::delivered) {
        const bool knows_requests = m_unknown_requests < m_jobs;
        row.push_back(knows_requests ? Value(sum.requesting_jobs) : Value());
        row.push_back(knows_requests ? Value(sum.requesting_cpu_seconds) : Value());
      }
      table.row(row);
    }
    add_notes(table);
  }

  bool knows_requests() const { return m_unknown_requests < m_jobs; }

private:
  void add(const JobGroup& group) {
    const model::Job& job = group.job;
    const int64_t jobs = group.counts.all;
    m_jobs += jobs;
    m_unknown_requests += job.constraints ? 0 : jobs;
    m_unknown_deliveries += job.features_used ? 0 : jobs;
    m_unknown_gpus += group.counts.gpu_unknown;
    if (job.features_used && group.constraint &&
        !derive::is_met(*group.constraint,
                        derive::parse_node_kinds(*job.node_kinds, job.nodes.value_or(INT32_MAX), group.inventory))) {
      m_unmet += jobs;
    }
    if (m_view == FeatureView::delivered) {
      add_to_features(group);
      return;
    }
    Row key{job.constraints ? Value(usual_constraint(*job.constraints)) : Value()};
    if (m_view == FeatureView::both) {
      key.insert(key.end(), {matched_features(group), value_of(job.features_used)});
    }
    for (const ShareUsage& part : group.selected) {
      m_sums[key].usage.add(part.usage);
    }
    m_sums[key].jobs.add(group.counts);
  }

  // A feature gets the part of a job that was on nodes with it.
  void add_to_features(const JobGroup& group) {
    std::map<std::string, model::Usage> features;
    for (const auto& [share, usage] : group.selected) {
      if (share.hardware != nullptr) {
        for (const std::string& feature : share.hardware->active_features) {
          features[feature].add(usage);
        }
      }
    }
    for (const auto& [feature, usage] : features) {
      FeatureTotals& sum = m_sums[{feature}];
      sum.usage.add(usage);
      sum.jobs.add(group.counts);
      if (group.constraint && std::ranges::contains(group.constraint->features(), feature)) {
        sum.requesting_jobs += group.counts.all;
        sum.requesting_cpu_seconds += usage.cpu_seconds;
      }
    }
  }

  void add_notes(TableSink& table) const {
    const auto note = [&](int64_t jobs, fmt::format_string<std::string> text) {
      if (jobs > 0) {
        table.note(fmt::format(text, counted(jobs, "job")));
      }
    };
    note(m_unknown_requests, "The request of {} is unknown; import sacct's output with the field Constraints.");
    note(m_unknown_gpus, "The GPUs of {} are unknown; see 'tresor doctor'.");
    if (m_view != FeatureView::requested) {
      note(m_unknown_deliveries, "The features delivered to {} are unknown; import slurm.conf or the output of "
                                 "'scontrol show node', and jobs with their NodeList.");
      note(m_unmet, "The inventory does not show what {} asked for, so their nodes had other features then; import a "
                    "description of that time with --as-of.");
    }
    if (m_view == FeatureView::delivered) {
      table.note("A job counts under each feature that its nodes had.");
    }
  }

  FeatureView m_view;
  std::map<Row, FeatureTotals> m_sums;
  int64_t m_jobs = 0;
  int64_t m_unknown_requests = 0;
  int64_t m_unknown_deliveries = 0;
  int64_t m_unknown_gpus = 0;
  int64_t m_unmet = 0;
};

} // namespace

void report_features(const Site& site, const Selection& selection, FeatureView view, TableSink& table) {
  const std::vector<Scope> scopes = resolve(site, selection);
  FeatureReport report(view);
  for (const Scope& scope : scopes) {
    report.add_cluster(site, scope);
  }
  if (view == FeatureView::delivered || (view == FeatureView::both && !report.knows_requests())) {
    require_inventory(site, scopes);
  }
  report.write(table);
  add_selection_notes(site, selection, table);
}

} // namespace tresor::usage
