#pragma once

#include "bank/pricing/charges.hpp"
#include "bank/pricing/demand.hpp"
#include "base/calendar.hpp"

namespace tresor::bank {

struct Balance {
  const Budget* budget = nullptr;
  BudgetTotals totals;
  Demand demand;
  Forecast forecast;
  Amount pace = 0;     // Used each day, over the last 30 days of which the jobs are known.
  Amount upcoming = 0; // In grants that have not started.
  std::optional<Instant> next_expiry;
  int64_t incomplete_jobs = 0;

  // Negative if running jobs may use more than remains.
  Amount available() const { return totals.remaining() - demand.held; }
};

// As they stand now.
std::vector<Balance> balances(const Bank& bank, std::span<const Budget* const> budgets);

// What a reader must know to trust them.
std::vector<std::string> balance_notes(const Bank& bank, std::span<const Balance> found);

// These reports give a project's totals, whoever ran its jobs, and name no user and no job.
void report_balances(const Bank& bank, const ProjectFilter& filter, TableSink& table);
void report_grants(const Bank& bank, const ProjectFilter& filter, TableSink& table);

// The balance at the end of each day, week or month of the window, from the first grant up to the last known job.
void report_history(const Bank& bank, const ProjectFilter& filter, Window window, CalendarUnit unit, TableSink& table);

} // namespace tresor::bank
