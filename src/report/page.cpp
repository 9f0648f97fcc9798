#include "report/page.hpp"

#include "base/text.hpp"
#include "base/version.hpp"
#include "output/cell.hpp"
#include "report/html.hpp"

namespace tresor::report {
namespace {

std::string list_markup(const std::vector<std::string>& sentences) {
  std::string markup = "<ul>\n";
  std::set<std::string_view> told;
  for (const std::string& sentence : sentences) {
    markup += told.insert(sentence).second ? html_element("li", sentence) : "";
  }
  return markup + "</ul>\n";
}

// With the last day, as people write a period, and not the first that is outside it.
std::string window_text(const Window& window, const Zone& zone) {
  const auto edge = [&](Instant moment, Instant within) {
    const std::string time = zone.local_iso(moment);
    return time.ends_with("T00:00:00") ? zone.date(within) : time;
  };
  if (window.is_everything()) {
    return "All time";
  }
  if (window.from == k_min_time) {
    return "Up to " + edge(window.to, window.to - 1);
  }
  const std::string from = "From " + edge(window.from, window.from);
  return window.to == k_max_time ? from : from + " to " + edge(window.to, window.to - 1);
}

std::string header_markup(const ReportSubject& subject, const std::vector<usage::Scope>& scopes,
                          std::string_view title) {
  std::string about = window_text(scopes[0].window, scopes[0].cluster.zone());
  for (const usage::Scope& scope : scopes) {
    about += fmt::format(" · cluster {} ({})", scope.cluster.name, scope.cluster.zone_name);
  }
  for (const auto& [name, value] : subject.parameters) {
    if (!is_window(name) && name != "cluster") {
      about += fmt::format(" · {} {}", name, value);
    }
  }
  return fmt::format("<header>{}{}</header>\n", html_element("h1", title), html_element("p", about));
}

std::string footer_markup(const std::vector<usage::Scope>& scopes) {
  std::string text = fmt::format("Made by tresor {} on {}.", version(), scopes[0].cluster.zone().date(now()));
  for (const usage::Scope& scope : scopes) {
    if (scope.cluster.as_of != 0) {
      text += fmt::format(" The data of {} reaches to {}.", scope.cluster.name,
                          scope.cluster.zone().local_iso(scope.cluster.as_of).replace(10, 1, " "));
    }
  }
  return html_element("footer", text + " Hours are those allocated to jobs, whether or not the jobs kept them busy.");
}

// The doctor's evidence is about the whole cluster, and can name other accounts, users and jobs. So a report on a part
// of the jobs only says how many of its own are affected.
void add_findings(const ReportSubject& subject, PageContent& parts) {
  const Table findings = subject.ask("doctor", {});
  for (size_t row = 0; row < findings.rows().size(); ++row) {
    const int64_t jobs = commands::number_at(findings, row, "jobs").value_or(0);
    if (commands::text_at(findings, row, "severity") == "note" || jobs == 0) {
      continue;
    }
    parts.caveats.push_back(subject.has_filter_besides({})
                                ? fmt::format("The finding {} of 'tresor doctor' affects {} of this report.",
                                              commands::text_at(findings, row, "check"), counted(jobs, "job"))
                                : commands::text_at(findings, row, "evidence"));
  }
}

} // namespace

Table ReportSubject::ask(std::string_view command, commands::NamedTexts more) const {
  more.append_range(parameters);
  return commands::run_report(context, command, more);
}

bool ReportSubject::has_filter_besides(std::initializer_list<std::string_view> filters) const {
  return std::ranges::any_of(parameters, [&](const auto& parameter) {
    const std::string& name = parameter.first;
    return !is_window(name) && name != "cluster" && !std::ranges::contains(filters, name);
  });
}

bool is_window(std::string_view parameter) {
  return parameter == "period" || parameter == "from" || parameter == "to";
}

std::string hours_text(int64_t seconds) {
  return output::format_quotient(seconds, k_hour, seconds != 0 && std::abs(seconds) < 10 * k_hour ? 1 : 0, true);
}

std::string percent_text(int64_t part, int64_t whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole)) : "unknown";
}

std::string report_page(const ReportSubject& subject, const std::optional<std::string>& title) {
  const std::vector<usage::Scope> scopes = usage::resolve(subject.context.site(), subject.selection);
  if (scopes.empty()) {
    throw Error("the store holds no jobs; import some first");
  }
  PageContent parts;
  add_usage(subject, parts);
  for (const auto& [topic, add] :
       {std::pair{"Utilisation is", &add_utilization}, {"Waits are", &add_waits}, {"Efficiency is", &add_efficiency}}) {
    try {
      add(subject, parts);
    } catch (const Error& lack) {
      parts.caveats.push_back(fmt::format("{} left out: {}", topic, lack.what()));
    }
  }
  add_budgets(subject, parts);
  add_findings(subject, parts);

  const std::string heading =
      title.value_or(subject.selection.accounts.empty()
                         ? "Cluster usage report"
                         : fmt::format("Usage report for {}", fmt::join(subject.selection.accounts, ", ")));
  std::string body = header_markup(subject, scopes, heading) + "<dl class=\"figures\">";
  for (const auto& [label, figure] : parts.headlines) {
    body += fmt::format("<div>{}{}</div>", html_element("dt", label), html_element("dd", figure));
  }
  body += "</dl>\n" + html_element("h2", "Summary") + list_markup(parts.summary) + parts.markup;
  body += html_element("h2", "What is unknown");
  body += parts.caveats.empty() ? html_element("p", "Nothing: Slurm recorded all that these figures need.")
                                : list_markup(parts.caveats);
  return html_document(heading, body + footer_markup(scopes));
}

} // namespace tresor::report
