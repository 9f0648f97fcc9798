// Statements, and the closing that freezes them.
#pragma once

#include "bank/bank.hpp"
#include "bank/ledger/statement.hpp"

namespace tresor::bank {

// One sheet for each budget. Closed periods come from the journal, unless the window cuts through one.
std::vector<Statement> statements(const Bank& bank, std::span<const Budget* const> budgets, Window window,
                                  bool with_jobs);

enum class Detail { project, member, job };

struct StatementQuery {
  ProjectFilter filter;
  Window window;
  Detail detail = Detail::project;
  std::vector<std::string> users; // Of members and jobs; empty for all.
};

// The members and jobs of closed periods come from the journal, so Snapshot::restrict_to does not hide them.
void report_statement(const Bank& bank, const StatementQuery& query, TableSink& table);

// Closes all open time up to the end of the window, for all projects, month by month.
Posting close_period(const Bank& bank, Window window);

} // namespace tresor::bank
