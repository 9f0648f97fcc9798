#include "bank/reports/statement_report.hpp"

#include "bank/pricing/charges.hpp"
#include "bank/reports/amount_table.hpp"
#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

#include <ranges>

namespace tresor::bank {
namespace {

using Statements = std::vector<std::vector<Statement>>; // By budget, then by period.

// A clock that is set back must not make closed time look unused.
Instant present(const Bank& bank) {
  return std::max(bank.now(), bank.ledger().closed_until());
}

Statement sheet_between(const BudgetTotals& first, const BudgetTotals& last) {
  return {.opening = first.remaining(),
          .granted = last.granted - first.granted,
          .withdrawn = last.withdrawn - first.withdrawn,
          .expired = last.expired - first.expired,
          .spending = {.charged = last.charged - first.charged, .refunded = last.refunded - first.refunded}};
}

// Adds to the first open period whatever has changed in closed time. Returns whether a charge or refund has.
bool adjust(Statement& sheet, const Statement& closed, const BudgetTotals& as_known_now) {
  const Spending change{.adjusted = as_known_now.charged - closed.spending.charged - closed.spending.adjusted,
                        .refunded = as_known_now.refunded - closed.spending.refunded};
  sheet.opening = closed.closing();
  sheet.expired += as_known_now.expired - closed.expired;
  sheet.spending.add(change);
  return change.adjusted != 0 || change.refunded != 0;
}

// The jobs of a budget with adjustments are what all closed time costs now, less what the closed sheets say.
void add_jobs(const Bank& bank, std::span<const Budget* const> budgets, std::span<const Instant> edges,
              const std::vector<bool>& is_adjusted, const ClosedStatements& frozen, Statements& sheets) {
  std::vector<BudgetPeriods> requests;
  for (size_t index = 0; index < budgets.size(); ++index) {
    const Instant start = std::min(budgets[index]->start(), present(bank));
    BudgetPeriods& periods = requests.emplace_back(budgets[index]);
    for (const Instant edge : edges) {
      periods.edges.push_back(std::clamp(edge, start, present(bank)));
    }
    periods.edges.insert(periods.edges.begin(), is_adjusted[index] ? start : periods.edges.front());
    if (is_adjusted[index]) {
      for (JobSpending& row : frozen.within(*budgets[index], {}, true).jobs) {
        row.spending = {.adjusted = -row.spending.charged - row.spending.adjusted, .refunded = -row.spending.refunded};
        sheets[index].front().jobs.push_back(std::move(row));
      }
    }
  }
  for_each_job_charge(
      bank, requests, [&](size_t index, size_t period, const Cluster& cluster, const Job& job, const Charge& charge) {
        const Spending spending = period == 0 ? Spending{0, charge.charged, charge.refunded}
                                              : Spending{charge.charged, 0, charge.refunded, charge.incomplete};
        sheets[index][std::max<size_t>(period, 1) - 1].jobs.push_back({job_label(job), job.submit.value_or(0),
                                                                       printable(job.user.value_or("")),
                                                                       printable(cluster.name), spending});
      });
  for (std::vector<Statement>& periods : sheets) {
    for (Statement& sheet : periods) {
      sheet.merge_jobs(bank.clusters());
    }
  }
}

// The periods between the edges, from the jobs as they are known now.
Statements draw_up(const Bank& bank, std::span<const Budget* const> budgets, std::span<const Instant> edges,
                   const ClosedStatements& frozen, bool with_jobs) {
  const bool follows_closing = edges.front() == bank.ledger().closed_until();
  Statements sheets;
  std::vector<bool> is_adjusted;
  for (const BudgetHistory& history : replay_budgets(bank, budgets, edges, std::min(edges.back(), present(bank)))) {
    std::vector<Statement>& periods = sheets.emplace_back();
    for (size_t end = 1; end < edges.size(); ++end) {
      periods.push_back(sheet_between(history.before(edges[end - 1]), history.before(edges[end])));
      periods.back().spending.incomplete_jobs = history.incomplete_jobs({edges[end - 1], edges[end]});
    }
    is_adjusted.push_back(follows_closing && adjust(periods.front(), frozen.within(history.budget(), {}, false),
                                                    history.before(edges.front())));
  }
  if (with_jobs) {
    add_jobs(bank, budgets, edges, is_adjusted, frozen, sheets);
  }
  return sheets;
}

bool cuts_closed_period(const LedgerState& ledger, Window window) {
  const std::vector<Instant>& edges = ledger.closed_edges();
  const auto cuts = [&](Instant moment) {
    return !edges.empty() && edges.front() < moment && moment < edges.back() &&
           !std::ranges::binary_search(edges, moment);
  };
  return cuts(window.from) || cuts(window.to);
}

std::vector<Amount> amounts_of(const Spending& spending) {
  return {spending.charged, spending.adjusted, spending.refunded, spending.used()};
}

const std::vector<AmountTable::Heading> k_spending_headings{
    {"charged", "Charged"}, {"adjusted", "Adjusted"}, {"refunded", "Refunded"}, {"used", "Used"}};
const Column k_incomplete{"incomplete_jobs", "Incomplete", ColumnType::count, true};

Value user_value(const std::string& user) {
  return user.empty() ? Value() : Value(user);
}

void write_projects(const Bank& bank, std::span<const Budget* const> budgets, std::span<const Statement> sheets,
                    Window window, bool is_frozen, TableSink& table) {
  AmountTable rows(table, has_priced(budgets), {{"project", "Project"}},
                   {{"opening", "Opening"},
                    {"granted", "Granted"},
                    {"withdrawn", "Withdrawn"},
                    {"charged", "Charged"},
                    {"adjusted", "Adjusted"},
                    {"refunded", "Refunded"},
                    {"used", "Used", true},
                    {"expired", "Expired"},
                    {"closing", "Closing"}},
                   {{"from", "From", ColumnType::time, true},
                    {"to", "To", ColumnType::time, true},
                    {"closed", "Closed", ColumnType::boolean},
                    k_incomplete});
  for (size_t index = 0; index < budgets.size(); ++index) {
    const Statement& sheet = sheets[index];
    const Spending& spending = sheet.spending;
    rows.row({budgets[index]->project->name}, budgets[index]->resource,
             {sheet.opening, sheet.granted, sheet.withdrawn, spending.charged, spending.adjusted, spending.refunded,
              spending.used(), sheet.expired, sheet.closing()},
             {Moment{window.from == k_dawn ? budgets[index]->start() : window.from, &bank.zone()},
              Moment{window.to == k_forever ? bank.now() : window.to, &bank.zone()}, is_frozen,
              spending.incomplete_jobs});
  }
}

void write_members(std::span<const Budget* const> budgets, std::span<const Statement> sheets, TableSink& table) {
  AmountTable rows(table, has_priced(budgets), {{"project", "Project"}, {"user", "User"}}, k_spending_headings,
                   {{"jobs", "Jobs", ColumnType::count}, k_incomplete});
  for (size_t index = 0; index < budgets.size(); ++index) {
    std::map<std::string, std::pair<Spending, int64_t>> members;
    for (const JobSpending& row : sheets[index].jobs) {
      auto& [spending, jobs] = members[row.user];
      spending.add(row.spending);
      ++jobs;
    }
    for (const auto& [user, member] : members) {
      rows.row({budgets[index]->project->name, user_value(user)}, budgets[index]->resource, amounts_of(member.first),
               {member.second, member.first.incomplete_jobs});
    }
  }
}

void write_jobs(const Bank& bank, std::span<const Budget* const> budgets, std::span<const Statement> sheets,
                TableSink& table) {
  AmountTable rows(table, has_priced(budgets),
                   {{"project", "Project"},
                    {"cluster", "Cluster", ColumnType::text, true},
                    {"job_id", "Job"},
                    {"user", "User"},
                    {"submit", "Submit", ColumnType::time}},
                   k_spending_headings, {k_incomplete});
  for (size_t index = 0; index < budgets.size(); ++index) {
    for (const JobSpending& row : sheets[index].jobs) {
      rows.row({budgets[index]->project->name, row.cluster, row.job, user_value(row.user),
                moment_of(row.submit, bank.zone())},
               budgets[index]->resource, amounts_of(row.spending), {row.spending.incomplete_jobs});
    }
  }
}

// Where the periods of a closing start and end.
std::vector<Instant> closing_edges(const Bank& bank, std::span<const Budget* const> budgets, Window window) {
  Instant first = bank.ledger().closed_until();
  if (first == k_dawn) {
    first = window.from == k_dawn ? window.to - 1 : window.from;
    for (const Budget* budget : budgets) {
      first = std::min(first, budget->start());
    }
    first = period_around(first, CalendarUnit::month, bank.zone()).from;
  }
  std::vector<Instant> edges = period_edges({first, window.to}, CalendarUnit::month, bank.zone());
  if (first < window.from && !std::ranges::binary_search(edges, window.from)) {
    edges.insert(std::ranges::lower_bound(edges, window.from), window.from);
  }
  return edges;
}

// Whether its statement is put together from several, of which at least one is closed.
bool joins_periods(const LedgerState& ledger, Window window) {
  return !cuts_closed_period(ledger, window) &&
         std::ranges::any_of(ledger.closed_edges() | std::views::drop(1),
                             [&](Instant edge) { return window.from < edge && edge < window.to; });
}

std::vector<Statement> join_periods(const Bank& bank, std::span<const Budget* const> budgets, Window window,
                                    bool with_jobs) {
  const ClosedStatements frozen(bank.journal());
  const Instant closed_until = cuts_closed_period(bank.ledger(), window) ? k_dawn : bank.ledger().closed_until();
  Statements open;
  if (window.to > closed_until) {
    open = draw_up(bank, budgets, std::array{std::max(window.from, closed_until), window.to}, frozen, with_jobs);
  }
  std::vector<Statement> sheets;
  for (size_t index = 0; index < budgets.size(); ++index) {
    if (window.from >= closed_until) {
      sheets.push_back(std::move(open[index].front()));
      continue;
    }
    Statement& sheet = sheets.emplace_back(frozen.within(*budgets[index], window, with_jobs));
    if (!open.empty()) {
      sheet.append(std::move(open[index].front()));
    }
    if (with_jobs && joins_periods(bank.ledger(), window)) {
      sheet.merge_jobs(bank.clusters());
      sheet.spending.incomplete_jobs = sheet.count_incomplete_jobs();
    }
  }
  return sheets;
}

} // namespace

std::vector<Statement> statements(const Bank& bank, std::span<const Budget* const> budgets, Window window,
                                  bool with_jobs) {
  std::vector<Statement> sheets = join_periods(bank, budgets, window, with_jobs);
  if (with_jobs || !joins_periods(bank.ledger(), window)) {
    return sheets;
  }
  // Only the jobs tell whether two periods count the same one as incomplete.
  std::vector<const Budget*> doubtful;
  std::vector<int64_t*> counts;
  for (size_t index = 0; index < budgets.size(); ++index) {
    if (sheets[index].spending.incomplete_jobs > 1) {
      doubtful.push_back(budgets[index]);
      counts.push_back(&sheets[index].spending.incomplete_jobs);
    }
  }
  if (!doubtful.empty()) {
    const std::vector<Statement> itemised = join_periods(bank, doubtful, window, true);
    for (size_t index = 0; index < itemised.size(); ++index) {
      *counts[index] = itemised[index].spending.incomplete_jobs;
    }
  }
  return sheets;
}

void report_statement(const Bank& bank, const StatementQuery& query, TableSink& table) {
  std::vector<const Budget*> budgets = bank.budgets(query.filter);
  std::erase_if(budgets, [&](const Budget* budget) { return budget->start() >= query.window.to; });
  std::vector<Statement> sheets = statements(bank, budgets, query.window, query.detail != Detail::project);
  for (Statement& sheet : sheets) {
    std::erase_if(sheet.jobs, [&](const JobSpending& row) {
      return !query.users.empty() && !std::ranges::contains(query.users, row.user);
    });
  }
  const bool cuts = cuts_closed_period(bank.ledger(), query.window);
  const bool is_frozen = !cuts && query.window.to <= bank.ledger().closed_until();
  if (query.detail == Detail::project) {
    write_projects(bank, budgets, sheets, query.window, is_frozen, table);
  } else if (query.detail == Detail::member) {
    write_members(budgets, sheets, table);
  } else {
    write_jobs(bank, budgets, sheets, table);
  }

  for (size_t index = 0; index < budgets.size(); ++index) {
    if (sheets[index].spending.incomplete_jobs > 0) {
      table.note(incomplete_note(*budgets[index], sheets[index].spending.incomplete_jobs));
    }
  }
  if (cuts) {
    table.note("The window cuts through a closed period, so these figures are not the frozen ones: they follow the "
               "jobs as they are known now.");
  }
  for (const std::string& note : is_frozen ? std::vector<std::string>() : data_notes(bank, budgets, query.window.to)) {
    table.note(note);
  }
}

Posting close_period(const Bank& bank, Window window) {
  const Zone& zone = bank.zone();
  if (window.to > bank.now()) {
    throw Error("the period is not over yet; it can be closed from {} on", moment_text(window.to, zone));
  }
  if (window.to <= bank.ledger().closed_until()) {
    throw Error("that period is already closed, as is all time before {}",
                moment_text(bank.ledger().closed_until(), zone));
  }
  std::vector<const Budget*> budgets = bank.budgets({});
  std::erase_if(budgets, [&](const Budget* budget) { return budget->start() >= window.to; });
  const std::vector<Instant> edges = closing_edges(bank, budgets, window);
  Statements sheets = draw_up(bank, budgets, edges, ClosedStatements(bank.journal()), true);

  Posting posting{.notes = data_notes(bank, budgets, window.to)};
  for (size_t end = 1; end < edges.size(); ++end) {
    posting.lines.push_back({.action = std::string(action::k_close), .from = edges[end - 1], .to = edges[end]});
  }
  for (size_t index = 0; index < budgets.size(); ++index) {
    Statement whole;
    for (size_t end = 1; end < edges.size(); ++end) {
      Statement sheet = std::move(sheets[index][end - 1]);
      if (budgets[index]->start() < edges[end]) {
        posting.sheets.push_back(encode_statement(sheet, *budgets[index], edges[end - 1]));
      }
      std::erase_if(sheet.jobs, [](const JobSpending& row) { return row.spending.incomplete_jobs == 0; });
      whole.append(std::move(sheet));
    }
    whole.merge_jobs(bank.clusters());
    if (const int64_t incomplete_jobs = whole.count_incomplete_jobs(); incomplete_jobs > 0) {
      posting.notes.push_back(incomplete_note(*budgets[index], incomplete_jobs));
    }
  }
  return posting;
}

} // namespace tresor::bank
