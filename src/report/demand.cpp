// The report's topics for the next purchase: what waited for which hardware, and what owners got of their nodes.
#include "base/text.hpp"
#include "org/organisation.hpp"
#include "report/figures.hpp"
#include "report/html.hpp"

namespace tresor::report {
namespace {

constexpr size_t k_demand_rows = 15;

Chart queue_chart(const Table& table, const TimeAxis& axis, const std::string& resource) {
  const auto values = [&](std::string_view measure) {
    return axis.values(table, fmt::format("{}_seconds_{}", resource, measure));
  };
  Chart chart{.title = fmt::format("{} hours queued in each {}", upper(resource), axis.unit), .labels = axis.captions};
  for (const auto& [measure, name, colour] : {std::tuple{"queued_for_hardware", "For hardware", "used"},
                                              {"queued_by_limits", "By limits", "planned"},
                                              {"queued_by_other", "By other causes", "down"},
                                              {"queued_unexplained", "Cause unknown", "recovered"}}) {
    if (column_sum(table, fmt::format("{}_seconds_{}", resource, measure)) > 0) {
      chart.series.push_back({name, colour, values(measure)});
    }
  }
  if (column_sum(table, resource + "_seconds_capacity") > 0) {
    chart.beside = {"Capacity", "earlier", values("capacity")};
  }
  return chart;
}

void add_queue_summary(const Table& whole, const std::string& resource, ReportContent& parts) {
  const auto seconds = [&](std::string_view measure) {
    return commands::number_at(whole, 0, fmt::format("{}_seconds_{}", resource, measure));
  };
  const int64_t queued = *seconds("queued");
  std::string sentence =
      fmt::format("Jobs that were ready to run queued for {} {} hours", hours_text(queued), upper(resource));
  if (seconds("capacity") > 0) {
    sentence += fmt::format(", which is {} of the capacity", percent_text(queued, *seconds("capacity")));
  }
  if (const Int for_hardware = seconds("queued_for_hardware")) {
    sentence += fmt::format("; {}{} of that was for want of hardware", for_hardware < queued ? "at least " : "",
                            percent_text(*for_hardware, queued));
  } else {
    sentence += "; the records do not show why";
  }
  parts.summary.push_back(sentence + ".");
}

// The totals as a table's only row, which spares the same scan without groups.
Table totals_as_row(const Table& grouped) {
  Table whole;
  whole.columns(grouped.columns());
  whole.row(grouped.totals());
  return whole;
}

// Without the earlier period's columns, and the rows that only it has.
Table current_part(const Table& compared) {
  Table current;
  std::vector<Column> columns = compared.columns();
  for (Column& column : columns) {
    column.json_only = column.json_only || column.key.ends_with("_before") || column.key.ends_with("_change");
  }
  current.columns(columns);
  for (size_t row = 0; row < compared.rows().size(); ++row) {
    if (commands::number_at(compared, row, "jobs") > 0) {
      current.row(compared.rows()[row]);
    }
  }
  current.totals(compared.totals());
  return current;
}

} // namespace

void add_demand(const ReportSubject& subject, ReportContent& parts) {
  const std::optional<TimeAxis> axis = time_axis(subject);
  if (!axis) {
    return;
  }
  const Table compared = subject.compare("demand", {{"by", axis->unit}});
  const Table whole = totals_as_row(compared);
  if (commands::number_at(whole, 0, "jobs") == 0) {
    return;
  }
  parts.caveats.append_range(compared.notes());
  std::vector<std::string> resources{"cpu", "gpu"};
  std::erase_if(resources, [&](const std::string& resource) {
    return commands::number_at(whole, 0, resource + "_seconds_queued").value_or(0) == 0;
  });
  if (resources.empty()) {
    return;
  }
  const Table over_time = current_part(compared);
  const Table partitions = subject.ask("demand", {{"by", "partition"}});
  ReportSheet sheet{.name = "Demand over time", .table = as_shown(over_time)};
  parts.markup +=
      html_element("h2", "Demand") +
      html_element("p",
                   "What jobs asked for, times the hours that they queued once they were ready to run: a job "
                   "of 4 CPUs that queues for 2 hours adds 8 CPU hours. A queue of 100% of capacity would, "
                   "on average, have filled the nodes a second time. More hardware shortens only the waits "
                   "for hardware. If nodes stood idle meanwhile, the jobs needed other nodes, or more at once.",
                   "aside");
  for (const std::string& resource : resources) {
    const std::string queued = resource + "_seconds_queued";
    add_queue_summary(whole, resource, parts);
    parts.figures.push_back(key_figure(upper(resource) + " hours queued", whole, queued));
    const Chart chart = queue_chart(over_time, *axis, resource);
    parts.markup += html_columns(chart);
    sheet.charts.push_back({.title = chart.title, .label_key = axis->unit, .value_keys = {queued}});
    if (has_key(sheet.table, resource + "_seconds_capacity")) {
      sheet.charts.back().value_keys.push_back(resource + "_seconds_capacity");
    }
  }
  std::vector<std::string> keys{"partition", "jobs"};
  for (const std::string& resource : resources) {
    keys.insert(keys.end(), {resource + "_seconds_queued", resource + "_seconds_queued_for_hardware"});
    if (commands::number_at(whole, 0, resource + "_seconds_capacity")) {
      keys.push_back(resource + "_queued_of_capacity");
    }
  }
  parts.markup += html_table(with_columns(partitions, keys), k_demand_rows);
  parts.sheets.push_back(std::move(sheet));
  parts.sheets.push_back({.name = "Demand by partition", .table = as_shown(partitions)});
}

// A report on accounts has only their own rows, and one with any other filter has none.
void add_ownership(const ReportSubject& subject, ReportContent& parts) {
  if (subject.has_filter_besides({"account"}) ||
      subject.context.site().organisation->find_attribute("owner", org::k_node) == nullptr) {
    return;
  }
  commands::NamedTexts parameters = subject.parameters;
  for (auto& [option, value] : parameters) {
    option = option == "account" ? "owner" : option;
  }
  parameters.emplace_back("tres", "cpu,gres/gpu");
  const Table owners = commands::run_report(subject.context, "condo", parameters);
  if (owners.rows().empty()) {
    return;
  }
  parts.caveats.append_range(owners.notes());
  parts.markup +=
      html_element("h2", "Owned nodes") +
      html_element("p", "What became of each owner's nodes, and what the owner's jobs used on other nodes.", "aside") +
      html_table(as_shown(owners), owners.rows().size());
  parts.sheets.push_back({.name = "Owned nodes", .table = as_shown(owners)});
}

} // namespace tresor::report
