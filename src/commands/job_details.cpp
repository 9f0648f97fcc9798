#include "commands/job_details.hpp"

#include "base/text.hpp"
#include "model/suspect.hpp"
#include "output/table_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::commands {
namespace {

enum class ShownFor { all, started, unstarted };

struct Item {
  std::string_view label;
  std::string_view key;
  std::string_view unit = {};
  std::string_view detail_key = {};
  bool shows_unknown = false;
  ShownFor shown_for = ShownFor::all;
};

// An empty item starts a paragraph.
constexpr auto k_items = std::to_array<Item>({
    {"Name", "name"},
    {"User", "user"},
    {"Account", "account"},
    {"Partition", "partition"},
    {"QOS", "qos"},
    {"Reservation", "reservation"},
    {"State", "state"},
    {"Suspect", "suspect"},
    {"Reason", "reason", "", "", true, ShownFor::unstarted},
    {"Exit code", "exit_code", "", "", false, ShownFor::started},
    {"Failed node", "failed_node"},
    {},
    {"Submitted", "submit"},
    {"Eligible", "eligible"},
    {"Configuring", "configuring_seconds", "", "configuring_cause"},
    {"Started", "start"},
    {"Ended", "end"},
    {"Suspended", "suspended_seconds"},
    {"Ran for", "elapsed_seconds", "", "", true, ShownFor::started},
    {"Waited", "wait_seconds", "", "", true, ShownFor::unstarted},
    {},
    {"Nodes asked", "requested_nodes", "", "", false, ShownFor::unstarted},
    {"CPUs asked", "requested_cpus", "", "", true, ShownFor::unstarted},
    {"GPUs asked", "requested_gpus", "", "", false, ShownFor::unstarted},
    {"Memory asked", "requested_mem_mib", " GiB", "", false, ShownFor::unstarted},
    {"Time limit", "time_limit_seconds", "", "", false, ShownFor::unstarted},
    {"Full request", "tres_req", "", "", false, ShownFor::unstarted},
    {"Nodes", "nodes", "", "node_list", false, ShownFor::started},
    {"CPUs", "cpus", "", "", true, ShownFor::started},
    {"GPUs", "gpus", "", "gpus_source", true, ShownFor::started},
    {"Memory", "mem_mib", " GiB", "mem_source", true, ShownFor::started},
    {"Other", "other_tres"},
    {"Features asked", "features_requested"},
    {"Features used", "features_used"},
    {},
    {"CPU hours", "cpu_seconds", "", "", false, ShownFor::started},
    {"GPU hours", "gpu_seconds", "", "", false, ShownFor::started},
    {"Billing hours", "billing_seconds", "", "", false, ShownFor::started},
    {},
    {"CPU use", "cpu_efficiency"},
    {"Peak memory", "mem_peak_mib", " GiB", "mem_peak_efficiency"},
    {"GPU mean", "gpu_mean_efficiency", "", "gpu_means"},
    {"GPU measured", "gpu_measured_share", " of its hours"},
    {"GPU peak", "gpu_peak_efficiency"},
    {"Unused GPUs", "gpus_unused"},
    {"GPU memory peak", "gpu_mem_peak_mib", " GiB"},
    {"GPU energy", "gpu_energy_joules", " J"},
    {"Energy measured", "gpu_energy_share", " of its GPU hours"},
    {"Time limit used", "time_limit_efficiency", "", "time_limit_seconds"},
    {"Measured by", "measurement_source"},
    {},
    {"Submit line", "submit_line"},
    {"Directory", "work_dir"},
    {"Comment", "comment"},
    {"Admin comment", "admin_comment"},
    {"Last seen", "as_of"},
});

constexpr auto k_step_keys = std::to_array<std::string_view>(
    {"step", "name", "state", "start", "elapsed_seconds", "nodes", "cpus", "mem_peak_mib", "exit_code"});

const Column& column_of(const Table& jobs, std::string_view key) {
  return *std::ranges::find(jobs.columns(), key, &Column::key);
}

// Empty for a value that says nothing.
std::string label_at(const Table& jobs, size_t row, std::string_view key) {
  const Value& value = key.empty() ? Value() : jobs.at(row, key);
  if (value == Value() || (key == "suspended_seconds" && value == Value(int64_t{0}))) {
    return "";
  }
  const auto* moment = std::get_if<Moment>(&value);
  return moment != nullptr ? moment->zone->iso(moment->instant)
                           : printable(output::cell_text(value, column_of(jobs, key).type, k_hour));
}

// Empty for a record that is not suspect.
std::string explain_suspect(std::string_view name) {
  const auto cause = std::ranges::find(model::suspect_causes(), name, &model::SuspectCause::name);
  if (cause == model::suspect_causes().end()) {
    return "";
  }
  return fmt::format("\n  This is a suspect record of a job {}. {}\n", cause->problem, cause->counted);
}

std::string format_attempt(const Table& jobs, size_t row) {
  std::string details;
  const ShownFor kind = jobs.at(row, "started") == Value(int64_t{0}) ? ShownFor::unstarted : ShownFor::started;
  for (const Item& item : k_items) {
    if (item.shown_for != ShownFor::all && item.shown_for != kind) {
      continue;
    }
    const std::string text = label_at(jobs, row, item.key);
    const std::string detail = label_at(jobs, row, item.detail_key);
    if (item.key.empty()) {
      details += details.ends_with("\n\n") ? "" : "\n";
    } else if (!text.empty() || item.shows_unknown) {
      details += fmt::format("  {:<16}{}{}\n", item.label, text.empty() ? "unknown" : text + std::string(item.unit),
                             detail.empty() ? "" : " (" + detail + ")");
    }
  }
  if (label_at(jobs, row, "jobstats") == "damaged") {
    details += "\n  Its Jobstats summary is cut, damaged or too large, and is not used.\n";
  }
  return details + explain_suspect(label_at(jobs, row, "suspect"));
}

std::string format_steps(const Table& jobs, size_t first, size_t end) {
  std::string details;
  const auto writer =
      output::make_table_writer({}, [&](std::string_view more) { details += more; }, [](std::string_view) {});
  std::vector<Column> columns(k_step_keys.size());
  std::ranges::transform(k_step_keys, columns.begin(), [&](std::string_view key) { return column_of(jobs, key); });
  writer->columns(columns);
  for (Row cells(columns.size()); first < end; ++first) {
    std::ranges::transform(k_step_keys, cells.begin(), [&](std::string_view key) { return jobs.at(first, key); });
    writer->row(cells);
  }
  writer->finish();
  std::string indented = "\n";
  for (std::string_view rest = details; !rest.empty();) {
    indented += fmt::format("  {}\n", take_until(rest, '\n'));
  }
  return indented;
}

} // namespace

std::string format_job_details(const Table& jobs) {
  std::vector<size_t> starts;
  std::map<std::string, int> attempts;
  const auto title = [&](size_t row) {
    return fmt::format("Job {} on {}", label_at(jobs, row, "job_id"), label_at(jobs, row, "cluster"));
  };
  for (size_t row = 0; row < jobs.rows().size(); ++row) {
    if (jobs.at(row, "step") == Value()) {
      starts.push_back(row);
      ++attempts[title(row)];
    }
  }
  starts.push_back(jobs.rows().size());
  std::string details;
  std::map<std::string, int> told;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const std::string name = title(starts[i]);
    const std::string which = attempts[name] > 1 ? fmt::format(", record {} of {}", ++told[name], attempts[name]) : "";
    details += fmt::format("{}{}{}\n{}", i == 0 ? "" : "\n", name, which, format_attempt(jobs, starts[i]));
    details += starts[i] + 1 < starts[i + 1] ? format_steps(jobs, starts[i] + 1, starts[i + 1]) : "";
  }
  return details;
}

} // namespace tresor::commands
