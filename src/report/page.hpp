// The page that `tresor report` writes. Every figure on it comes from another command's table.
#pragma once

#include "commands/run_report.hpp"

namespace tresor::report {

struct ReportSubject {
  access::Context& context;
  usage::Selection selection;
  commands::NamedTexts parameters; // The selection, as the commands take it.

  Table ask(std::string_view command, commands::NamedTexts more) const;

  // Whether the selection has a filter other than the window, the cluster and these.
  bool has_filter_besides(std::initializer_list<std::string_view> filters) const;
};

// What each topic adds to the page. Only `markup` is HTML.
struct PageContent {
  commands::NamedTexts headlines;
  std::vector<std::string> summary;
  std::string markup;
  std::vector<std::string> caveats;
};

// These throw Error if the store lacks what they need.
void add_usage(const ReportSubject& subject, PageContent& parts);
void add_utilization(const ReportSubject& subject, PageContent& parts);
void add_waits(const ReportSubject& subject, PageContent& parts);
void add_efficiency(const ReportSubject& subject, PageContent& parts);
void add_budgets(const ReportSubject& subject, PageContent& parts);

std::string report_page(const ReportSubject& subject, const std::optional<std::string>& title);

bool is_window(std::string_view parameter);

// Whole hours, or tenths of a few.
std::string hours_text(int64_t seconds);
std::string percent_text(int64_t part, int64_t whole);

} // namespace tresor::report
