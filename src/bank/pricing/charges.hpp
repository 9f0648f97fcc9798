// Charges are never stored: they are derived from the jobs whenever they are asked for.
#pragma once

#include "bank/pricing/tariff.hpp"

namespace tresor::bank {

// A budget, and the rising edges of the periods for which its charges are wanted.
struct BudgetPeriods {
  const Budget* budget = nullptr;
  std::vector<Instant> edges;
};

struct Charge {
  Amount charged = 0;
  Amount refunded = 0; // Part of the above.

  // The jobs whose charge is not fully known, and those of them that are in no earlier period.
  int64_t incomplete = 0;
  int64_t newly_incomplete = 0;
};

// For each meter, the charge in each of its periods. Takes one pass over the jobs, however many meters there are.
std::vector<std::vector<Charge>> sum_charges(const Bank& bank, std::span<const BudgetPeriods> requests,
                                             std::span<const Rate> rates);

using OnJobCharge =
    std::function<void(size_t periods, size_t period, const Cluster& cluster, const Job& job, const Charge& charge)>;

// The same job by job, without those that cost nothing. A job has its user and refund_columns(). With `ids`,
// only the jobs that have one of them as their id or base id.
void for_each_job_charge(const Bank& bank, std::span<const BudgetPeriods> requests, const OnJobCharge& on_charge,
                         const std::vector<int64_t>& ids = {});

// A budget's way through time, from its first grant.
class BudgetHistory {
public:
  BudgetHistory(const BudgetPeriods& periods, std::vector<Charge> charges);

  const Budget& budget() const { return *m_budget; }

  // At the last edge, with the grants and withdrawals of that moment.
  const GrantPool& pool() const { return m_pool; }

  // Just before an edge. After the last it is the purse's.
  BudgetTotals before(Instant edge) const;
  int64_t incomplete_jobs(Window window) const;

private:
  const Budget* m_budget;
  std::vector<Instant> m_edges;
  std::vector<Charge> m_charges;
  std::vector<BudgetTotals> m_totals;
  GrantPool m_pool;
};

// Each budget up to `until`, with edges at the marks.
std::vector<BudgetHistory> replay_budgets(const Bank& bank, std::span<const Budget* const> budgets,
                                          std::span<const Instant> marks, Instant until);

// What a reader of these budgets' figures must know about the jobs in the store.
std::vector<std::string> data_notes(const Bank& bank, std::span<const Budget* const> budgets, Instant until);

// Says that so many jobs are missing from a budget's charges, and why.
std::string incomplete_note(const Budget& budget, int64_t jobs);

} // namespace tresor::bank
