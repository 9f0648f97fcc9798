// The report's first topic: how much was used, when, and by whom.
#include "base/calendar.hpp"
#include "base/text.hpp"
#include "report/html.hpp"
#include "report/page.hpp"

#include <ranges>

namespace tresor::report {
namespace {

constexpr size_t k_most_bars = 10;
constexpr size_t k_most_rows = 15;

double hours_at(const Table& table, size_t row, std::string_view key) {
  return static_cast<double>(commands::number_at(table, row, key).value_or(0)) / k_hour;
}

// The time in which all of the clusters' jobs are known, and that in which any are.
struct Coverage {
  Window complete;
  Window partial{k_max_time, k_min_time};
};

Coverage coverage_of(const store::Snapshot& snapshot, const std::vector<usage::Scope>& scopes) {
  Coverage coverage;
  for (const usage::Scope& scope : scopes) {
    const Window jobs = snapshot.contents(scope.cluster).period;
    const Window known{jobs.from, std::max(jobs.to, scope.cluster.as_of)};
    coverage.complete = coverage.complete.clipped_to(known);
    coverage.partial = {std::min(coverage.partial.from, known.from), std::max(coverage.partial.to, known.to)};
  }
  return coverage;
}

Window window_before(Window window, const Zone& zone) {
  using enum CalendarUnit;
  for (const CalendarUnit unit : {day, week, month, quarter, year}) {
    if (period_around(window.from, unit, zone) == window) {
      return period_around(window.from - 1, unit, zone);
    }
  }
  return {window.from - window.seconds(), window.from};
}

bool is_lower_bound(const Table& whole, const std::string& resource) {
  return commands::number_at(whole, 0, resource + "_unknown_jobs") > 0;
}

// Only where both periods are known in full; a part of one would pass for growth.
void add_change(const ReportSubject& subject, const usage::Scope& scope, Window known, const Table& now,
                PageContent& parts) {
  if (scope.window.from < known.from || scope.window.to > known.to) {
    return;
  }
  const Zone& zone = scope.cluster.zone();
  const Window earlier = window_before(scope.window, zone);
  if (earlier.from + k_day < known.from) {
    return;
  }
  commands::NamedTexts parameters = subject.parameters;
  std::erase_if(parameters, [](const auto& one) { return is_window(one.first); });
  parameters.insert(parameters.end(), {{"from", zone.local_iso(earlier.from)}, {"to", zone.local_iso(earlier.to)}});
  const Table before = commands::run_report(subject.context, "usage", parameters);
  for (const std::string resource : {"cpu", "gpu"}) {
    const std::optional<int64_t> is = commands::number_at(now, 0, resource + "_seconds");
    const std::optional<int64_t> was = commands::number_at(before, 0, resource + "_seconds");
    if (is && was > 0 && !is_lower_bound(now, resource) && !is_lower_bound(before, resource)) {
      parts.summary.push_back(fmt::format("{} hours were {} {} than in the period before, which had {}.",
                                          upper(resource), percent_text(std::abs(*is - *was), *was),
                                          is < was ? "lower" : "higher", hours_text(*was)));
    }
  }
}

std::string amount_text(const Table& whole, const std::string& resource) {
  const std::optional<int64_t> seconds = commands::number_at(whole, 0, resource + "_seconds");
  return seconds ? (is_lower_bound(whole, resource) ? "≥ " : "") + hours_text(*seconds) : "unknown";
}

bool names_all(const Table& table, std::string_view key) {
  return std::ranges::none_of(std::views::iota(size_t{0}, table.rows().size()),
                              [&](size_t row) { return table.at(row, key) == Value(); });
}

// Within a day, since the first and the last job seldom touch the period's edges.
void add_edges(Window window, Window known, const Zone& zone, PageContent& parts) {
  const auto tell = [&](std::string_view edge, Instant moment) {
    parts.summary.push_back(
        fmt::format("The records {} on {}, so they cover only a part of the period.", edge, zone.date(moment)));
  };
  if (window.from != k_min_time && window.from + k_day < known.from) {
    tell("begin", known.from);
  }
  if (window.to != k_max_time && window.to - k_day > known.to) {
    tell("end", known.to);
  }
}

// About a hundred columns at most.
std::string chart_unit(int64_t days) {
  if (days <= 95) {
    return "day";
  }
  if (days <= 400) {
    return "week";
  }
  return days <= 3000 ? "month" : "year";
}

std::string over_time(const ReportSubject& subject, Window window, const Zone& zone, bool shows_gpus) {
  const std::string unit = chart_unit(window.seconds() / k_day);
  const Table table = subject.ask("usage", {{"by", unit}});
  std::map<std::string, size_t> rows;
  for (size_t row = 0; row < table.rows().size(); ++row) {
    rows[commands::text_at(table, row, unit)] = row;
  }

  Chart cpus{.title = "CPU hours in each " + unit, .series = {{"CPU", "used"}}};
  Chart gpus{.title = "GPU hours in each " + unit, .series = {{"Recorded", "used"}, {"Recovered", "recovered"}}};
  const CalendarUnit step = *parse_calendar_unit(unit);
  const std::vector<Instant> edges = period_edges(window, step, zone);
  for (const Instant start : std::span(edges).first(edges.size() - 1)) {
    const auto row = rows.find(cpus.labels.emplace_back(period_label(start, step, zone)));
    const auto hours = [&](std::string_view key) { return row != rows.end() ? hours_at(table, row->second, key) : 0; };
    cpus.series[0].values.push_back(hours("cpu_seconds"));
    gpus.series[0].values.push_back(hours("gpu_seconds") - hours("gpu_seconds_recovered"));
    gpus.series[1].values.push_back(hours("gpu_seconds_recovered"));
  }
  gpus.labels = cpus.labels;
  if (std::ranges::max(gpus.series[1].values) == 0) {
    gpus.series.pop_back();
  }
  return html_columns(cpus) + (shows_gpus ? html_columns(gpus) : "");
}

std::string ranking(const Table& table, const std::string& key, int64_t whole_seconds) {
  Chart chart{.title = fmt::format("CPU hours by {}", key), .series = {{"CPU", "used"}}};
  std::vector<std::string> shares;
  for (size_t row = 0; row < std::min(table.rows().size(), k_most_bars); ++row) {
    chart.labels.push_back(commands::text_at(table, row, key));
    chart.series[0].values.push_back(hours_at(table, row, "cpu_seconds"));
    shares.push_back(percent_text(commands::number_at(table, row, "cpu_seconds").value_or(0), whole_seconds));
  }
  return html_element("h2", "Usage by " + key) + (table.rows().size() > 1 ? html_bars(chart, shares) : "") +
         html_table(table, k_most_rows);
}

} // namespace

void add_usage(const ReportSubject& subject, PageContent& parts) {
  const Table whole = subject.ask("usage", {});
  const int64_t jobs = commands::number_at(whole, 0, "jobs").value_or(0);
  parts.headlines = {
      {"Jobs", with_commas(jobs)}, {"CPU hours", amount_text(whole, "cpu")}, {"GPU hours", amount_text(whole, "gpu")}};
  parts.caveats.append_range(whole.notes());
  const usage::Site site = subject.context.site();
  const std::vector<usage::Scope> scopes = usage::resolve(site, subject.selection);
  const Coverage coverage = coverage_of(site.snapshot, scopes);
  const Window shown = scopes[0].window.clipped_to(coverage.partial);
  const Zone& zone = scopes[0].cluster.zone();
  if (jobs == 0 && shown.seconds() == 0) {
    parts.summary.emplace_back("The records do not cover this period.");
    return;
  }
  if (jobs == 0) {
    parts.summary.emplace_back("No job ran in this period.");
    add_edges(scopes[0].window, coverage.partial, zone, parts);
    return;
  }

  const Table accounts = subject.ask("usage", {{"by", "account"}, {"sort", "cpu"}});
  const Table users = subject.ask("usage", {{"by", "user"}, {"sort", "cpu"}});
  const bool names_accounts = names_all(accounts, "account");
  const std::string who = names_accounts && names_all(users, "user")
                              ? fmt::format("{} in {} had {}, which", counted(std::ssize(users.rows()), "user"),
                                            counted(std::ssize(accounts.rows()), "account"), counted(jobs, "job"))
                              : counted(jobs, "job");
  parts.summary.push_back(
      fmt::format("{} used {} CPU hours and {} GPU hours.", who, amount_text(whole, "cpu"), amount_text(whole, "gpu")));
  if (const int64_t recovered = commands::number_at(whole, 0, "gpu_seconds_recovered").value_or(0); recovered > 0) {
    parts.caveats.push_back(fmt::format("Slurm did not record {} of the GPU hours. They were recovered from other "
                                        "evidence, and are hatched in the chart.",
                                        hours_text(recovered)));
  }
  add_change(subject, scopes[0], coverage.complete, whole, parts);
  add_edges(scopes[0].window, coverage.partial, zone, parts);
  const int64_t cpu_seconds = commands::number_at(whole, 0, "cpu_seconds").value_or(0);
  if (names_accounts && accounts.rows().size() > 1 && cpu_seconds > 0) {
    parts.summary.push_back(
        fmt::format("The account {} used the most, {} of the CPU hours.", commands::text_at(accounts, 0, "account"),
                    percent_text(commands::number_at(accounts, 0, "cpu_seconds").value_or(0), cpu_seconds)));
  }

  if (shown.from > 0 && shown.seconds() > 0) {
    parts.markup += html_element("h2", "Usage over time");
    parts.markup += over_time(subject, shown, zone, commands::number_at(whole, 0, "gpu_seconds") > 0);
  }
  parts.markup += ranking(accounts, "account", cpu_seconds) + ranking(users, "user", cpu_seconds);
}

} // namespace tresor::report
