// How grants are spent: pure rules, with time passed in.
#pragma once

#include "bank/ledger/amount.hpp"
#include "base/time.hpp"

#include <optional>
#include <set>
#include <span>
#include <vector>

namespace tresor::bank {

struct Withdrawal {
  Instant at = 0;
  Amount amount = 0;
};

struct Grant {
  int64_t number = 0; // From 1, over the whole bank.
  Amount amount = 0;
  Window valid;
  std::vector<Withdrawal> withdrawals;
  bool is_part_of_upper_budget = false; // A project above passed it down, and still has these hours in its balance.

  Amount net_amount() const;
};

// Sums from the first grant up to some moment.
struct BudgetTotals {
  Amount granted = 0;
  Amount withdrawn = 0;
  Amount charged = 0;
  Amount refunded = 0;
  Amount expired = 0;

  Amount used() const { return charged - refunded; }

  // Negative in overdraft.
  Amount remaining() const { return granted - withdrawn - used() - expired; }
};

// The grants of one resource of one project. Usage is paid by the valid grant that expires first. What none can pay is
// overdraft, which the next grant pays when it starts. The caller steps through every moment of change_times().
class GrantPool {
public:
  explicit GrantPool(std::span<const Grant> grants);

  // When grants start, end or are withdrawn from, in order.
  std::vector<Instant> change_times() const;

  // Makes the grants and withdrawals of this moment take effect. They belong to the period that starts here.
  void begin_period(Instant moment);
  void spend(Amount charged, Amount refunded);

  // What a grant has left expires in the period that ends with it.
  void end_period(Instant moment);

  const BudgetTotals& totals() const { return m_totals; }

  struct GrantState {
    const Grant* grant = nullptr;
    Amount left = 0; // 0 until it starts.
    Amount expired = 0;
    bool has_started = false;
    size_t withdrawals_done = 0;

    // What is neither spent, expired nor promised to a later withdrawal.
    Amount free() const;
  };

  // In the order in which they are spent.
  std::span<const GrantState> grants() const { return m_grants; }

private:
  // A grant starts, or is withdrawn from.
  struct Event {
    Instant at = 0;
    size_t grant = 0;
  };

  Amount take_from(size_t grant, Amount most);
  void pay_overdraft();

  std::vector<GrantState> m_grants;
  std::vector<Event> m_events; // In order.
  size_t m_events_done = 0;
  size_t m_grants_ended = 0;
  std::set<size_t> m_funded; // The grants that have something left.
  Amount m_left = 0;         // Their sum.
  BudgetTotals m_totals;
  Amount m_overdraft = 0;
};

struct Forecast {
  std::optional<Instant> runs_out; // When usage first takes the last of it.
  Amount will_expire = 0;
};

// What becomes of a pool that has been brought up to `now`, if `pace` is used each day while something remains.
Forecast forecast(GrantPool pool, Instant now, Amount pace);

// Its totals just before each of the moments, which must rise and lie after `now`.
std::vector<BudgetTotals> forecast_totals(GrantPool pool, Instant now, Amount pace, std::span<const Instant> moments);

} // namespace tresor::bank
