#include "bank/pricing/budget_history.hpp"

#include "base/invariant.hpp"

namespace tresor::bank {

BudgetHistory::BudgetHistory(const BudgetPeriods& periods, std::vector<Charge> charges)
    : m_budget(periods.budget), m_edges(periods.edges), m_charges(std::move(charges)), m_totals(1),
      m_pool(periods.budget->grants) {
  assert_invariant(m_edges.size() == m_charges.size() + 1, "each period has one charge");
  for (size_t period = 0; period < m_charges.size(); ++period) {
    m_pool.begin_period(m_edges[period]);
    m_pool.spend(m_charges[period].charged, m_charges[period].refunded);
    m_pool.end_period(m_edges[period + 1]);
    m_totals.push_back(m_pool.totals());
  }
  m_pool.begin_period(m_edges.back());
}

BudgetTotals BudgetHistory::before(Instant edge) const {
  const auto place = std::ranges::lower_bound(m_edges, edge);
  assert_invariant(place == m_edges.begin() || place == m_edges.end() || *place == edge,
                   "a budget's totals are read only at the edges of its periods");
  return place == m_edges.end() ? m_pool.totals() : m_totals[place - m_edges.begin()];
}

int64_t BudgetHistory::count_jobs(Window window, JobsInPeriod Charge::* kind) const {
  int64_t jobs = 0;
  const size_t first = std::ranges::lower_bound(m_edges, window.from) - m_edges.begin();
  for (size_t period = first; period < m_charges.size() && m_edges[period] < window.to; ++period) {
    // A job can become incomplete while it runs, when a rate ends.
    const JobsInPeriod& own = m_charges[period].*kind;
    jobs = std::max(jobs + own.arriving, own.present);
  }
  return jobs;
}

std::vector<BudgetHistory> replay_budgets(const Bank& bank, std::span<const Budget* const> budgets,
                                          std::span<const Instant> moments, Instant until) {
  std::vector<BudgetPeriods> requests;
  for (const Budget* budget : budgets) {
    std::vector<Instant> edges = GrantPool(budget->grants).change_times();
    edges.append_range(moments);
    std::erase_if(edges, [&](Instant edge) { return edge < budget->start || edge >= until; });
    edges.push_back(until);
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    requests.push_back({.budget = budget, .edges = std::move(edges)});
  }
  std::vector<std::vector<Charge>> charges =
      sum_charges(bank, requests, bank.ledger().rates(), bank.ledger().refunds());
  std::vector<BudgetHistory> histories;
  histories.reserve(requests.size());
  for (size_t index = 0; index < requests.size(); ++index) {
    histories.emplace_back(requests[index], std::move(charges[index]));
  }
  return histories;
}

} // namespace tresor::bank
