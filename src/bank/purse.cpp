#include "bank/purse.hpp"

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

Amount Purse::Pocket::free() const {
  Amount amount = has_started ? left : grant->amount;
  for (const Withdrawal& withdrawal : std::span(grant->withdrawals).subspan(withdrawals_done)) {
    amount -= withdrawal.amount;
  }
  return std::max<Amount>(amount, 0);
}

Purse::Purse(std::span<const Grant> grants) {
  for (const Grant& grant : grants) {
    m_pockets.push_back({.grant = &grant});
  }
  std::ranges::stable_sort(m_pockets, {}, [](const Pocket& pocket) { return pocket.grant->valid.to; });
}

std::vector<Instant> Purse::turning_points() const {
  std::set<Instant> moments;
  for (const Pocket& pocket : m_pockets) {
    moments.insert({pocket.grant->valid.from, pocket.grant->valid.to});
    for (const Withdrawal& withdrawal : pocket.grant->withdrawals) {
      moments.insert(withdrawal.at);
    }
  }
  return {moments.begin(), moments.end()};
}

void Purse::begin_period(Instant moment) {
  for (Pocket& pocket : m_pockets) {
    const Grant& grant = *pocket.grant;
    if (!pocket.has_started && grant.valid.from <= moment) {
      pocket.has_started = true;
      pocket.left = grant.amount;
      m_position.granted += grant.amount;
    }
    while (pocket.withdrawals_done < grant.withdrawals.size() &&
           grant.withdrawals[pocket.withdrawals_done].at <= moment) {
      // Jobs that were imported late may have spent what was there when the withdrawal was posted.
      const Amount amount = grant.withdrawals[pocket.withdrawals_done++].amount;
      const Amount covered = std::min(amount, pocket.left);
      pocket.left -= covered;
      m_overdraft += amount - covered;
      m_position.withdrawn += amount;
    }
  }
  pay_overdraft();
}

void Purse::spend(Amount charged, Amount refunded) {
  m_position.charged += charged;
  m_position.refunded += refunded;
  m_overdraft += charged - refunded;
  pay_overdraft();
}

void Purse::end_period(Instant moment) {
  for (Pocket& pocket : m_pockets) {
    if (pocket.grant->valid.to <= moment) {
      m_position.expired += pocket.left;
      pocket.expired += std::exchange(pocket.left, 0);
    }
  }
}

void Purse::pay_overdraft() {
  for (Pocket& pocket : m_pockets) {
    const Amount paid = std::min(m_overdraft, pocket.left);
    pocket.left -= paid;
    m_overdraft -= paid;
  }
}

Forecast forecast(Purse purse, Instant now, Amount pace) {
  constexpr int64_t k_horizon = k_day * 365 * 100;
  Forecast result;
  const Position today = purse.position();
  const bool has_live_grant = std::ranges::any_of(purse.pockets(), [&](const Purse::Pocket& pocket) {
    return pocket.grant->valid.contains(now) && pocket.grant->net_amount() > 0;
  });
  if (today.remaining() < 0 || (today.remaining() == 0 && has_live_grant)) {
    result.runs_out = now;
  }
  Instant moment = now;
  for (const Instant turning_point : purse.turning_points()) {
    const Instant next = std::min(turning_point, now + k_horizon);
    if (next <= moment) {
      continue;
    }
    const Amount remaining = purse.position().remaining();
    const Amount needed = pace * (next - moment) / k_day;
    if (!result.runs_out && remaining > 0 && needed > remaining) {
      result.runs_out = moment + static_cast<int64_t>(remaining * k_day / pace);
    }

    // Slurm holds jobs back once nothing is left, so the forecast runs into no overdraft.
    purse.spend(std::clamp<Amount>(remaining, 0, needed), 0);
    purse.end_period(next);
    purse.begin_period(next);
    moment = next;
  }
  result.will_expire = purse.position().expired - today.expired;
  return result;
}

} // namespace tresor::bank
