#include "bank/ledger/grant_pool.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tresor::bank {

Amount Grant::net_amount() const {
  Amount net = amount;
  for (const Withdrawal& withdrawal : withdrawals) {
    net -= withdrawal.amount;
  }
  return net;
}

Amount GrantPool::GrantState::free() const {
  Amount amount = has_started ? left : grant->amount;
  for (const Withdrawal& withdrawal : std::span(grant->withdrawals).subspan(withdrawals_done)) {
    amount -= withdrawal.amount;
  }
  return std::max<Amount>(amount, 0);
}

GrantPool::GrantPool(std::span<const Grant> grants) {
  for (const Grant& grant : grants) {
    m_grants.push_back({.grant = &grant});
  }
  std::ranges::stable_sort(m_grants, {}, [](const GrantState& state) { return state.grant->valid.to; });
}

std::vector<Instant> GrantPool::change_times() const {
  std::set<Instant> moments;
  for (const GrantState& state : m_grants) {
    moments.insert({state.grant->valid.from, state.grant->valid.to});
    for (const Withdrawal& withdrawal : state.grant->withdrawals) {
      moments.insert(withdrawal.at);
    }
  }
  return {moments.begin(), moments.end()};
}

void GrantPool::begin_period(Instant moment) {
  for (GrantState& state : m_grants) {
    const Grant& grant = *state.grant;
    if (!state.has_started && grant.valid.from <= moment) {
      state.has_started = true;
      state.left = grant.amount;
      m_totals.granted += grant.amount;
    }
    while (state.withdrawals_done < grant.withdrawals.size() &&
           grant.withdrawals[state.withdrawals_done].at <= moment) {
      // Jobs that were imported late may have spent what was there when the withdrawal was posted.
      const Amount amount = grant.withdrawals[state.withdrawals_done++].amount;
      const Amount covered = std::min(amount, state.left);
      state.left -= covered;
      m_overdraft += amount - covered;
      m_totals.withdrawn += amount;
    }
  }
  pay_overdraft();
}

void GrantPool::spend(Amount charged, Amount refunded) {
  m_totals.charged += charged;
  m_totals.refunded += refunded;
  m_overdraft += charged - refunded;
  pay_overdraft();
}

void GrantPool::end_period(Instant moment) {
  for (GrantState& state : m_grants) {
    if (state.grant->valid.to <= moment) {
      m_totals.expired += state.left;
      state.expired += std::exchange(state.left, 0);
    }
  }
}

void GrantPool::pay_overdraft() {
  for (GrantState& state : m_grants) {
    const Amount paid = std::min(m_overdraft, state.left);
    state.left -= paid;
    m_overdraft -= paid;
  }
}

Forecast forecast(GrantPool pool, Instant now, Amount pace) {
  constexpr int64_t k_horizon = k_day * 365 * 100;
  Forecast result;
  const BudgetTotals today = pool.totals();
  const bool has_live_grant = std::ranges::any_of(pool.grants(), [&](const GrantPool::GrantState& state) {
    return state.grant->valid.contains(now) && state.grant->net_amount() > 0;
  });
  if (today.remaining() < 0 || (today.remaining() == 0 && has_live_grant)) {
    result.runs_out = now;
  }
  Instant moment = now;
  for (const Instant change : pool.change_times()) {
    const Instant next = std::min(change, now + k_horizon);
    if (next <= moment) {
      continue;
    }
    const Amount remaining = pool.totals().remaining();
    const Amount needed = pace * (next - moment) / k_day;
    if (!result.runs_out && remaining > 0 && needed > remaining) {
      result.runs_out = moment + static_cast<int64_t>(remaining * k_day / pace);
    }

    // Slurm holds jobs back once nothing is left, so the forecast runs into no overdraft.
    pool.spend(std::clamp<Amount>(remaining, 0, needed), 0);
    pool.end_period(next);
    pool.begin_period(next);
    moment = next;
  }
  result.will_expire = pool.totals().expired - today.expired;
  return result;
}

} // namespace tresor::bank
