#pragma once

#include "bank/pricing/charges.hpp"

namespace tresor::bank {

// A budget's totals at each edge of its periods, from its first grant on.
class BudgetHistory {
public:
  // The edges must include every one of GrantPool::change_times() that lies before the last.
  BudgetHistory(const BudgetPeriods& periods, std::vector<Charge> charges);

  const Budget& budget() const { return *m_budget; }

  // At the last edge, with the grants and withdrawals of that moment.
  const GrantPool& pool() const { return m_pool; }

  // The totals just before an edge. After the last edge they are the pool's.
  BudgetTotals before(Instant edge) const;

  // The window must start and end at edges, or outside them.
  int64_t incomplete_jobs(Window window) const { return count_jobs(window, &Charge::incomplete); }
  int64_t suspect_jobs(Window window) const { return count_jobs(window, &Charge::suspect); }

private:
  int64_t count_jobs(Window window, JobsInPeriod Charge::* kind) const;

  const Budget* m_budget;
  std::vector<Instant> m_edges;
  std::vector<Charge> m_charges;
  std::vector<BudgetTotals> m_totals;
  GrantPool m_pool;
};

// Each budget up to `until`, with edges at the given moments too.
std::vector<BudgetHistory> replay_budgets(const Bank& bank, std::span<const Budget* const> budgets,
                                          std::span<const Instant> moments, Instant until);

} // namespace tresor::bank
