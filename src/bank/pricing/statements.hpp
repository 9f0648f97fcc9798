// Computes statements from the jobs, and joins them to the closed ones.
#pragma once

#include "bank/bank.hpp"
#include "bank/ledger/statement.hpp"

namespace tresor::bank {

// Which rows of jobs a statement is given.
enum class JobRows {
  none,
  without_corrections, // Only the jobs that ran in the period.
  for_members,         // Also corrections to closed periods, except those that cancel out for one user.
  all,
};

// By budget, the statements of the periods between the edges, from the jobs as they are known now. A first period that
// follows the closed ones also holds their corrections.
std::vector<std::vector<Statement>> compute_statements(const Bank& bank, std::span<const Budget* const> budgets,
                                                       std::span<const Instant> edges, JobRows rows);

// One statement for each budget, in order. Closed periods come from the journal, unless the window cuts through one.
void for_each_statement(const Bank& bank, std::span<const Budget* const> budgets, Window window, JobRows rows,
                        const std::function<void(size_t budget, Statement statement)>& on_statement);

} // namespace tresor::bank
