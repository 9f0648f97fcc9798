// Divides all usage among the projects that have a payer, each second to one, from the jobs as they are known now.
#pragma once

#include "bank/invoices/recorded_charges.hpp"
#include "bank/pricing/budget_history.hpp"

namespace tresor::bank {

struct Month {
  Window period;
  std::string label; // 2025-03.
};

// Throws CallError unless the window is one month of the bank's calendar.
Month month_of(const Bank& bank, Window window);

class InvoicedUsage {
public:
  // Covers the time from the first payer or prepayment to the end of the month. It reads the jobs only of the months
  // that are not recorded, or whose inputs have changed since.
  InvoicedUsage(const Bank& bank, const Month& last, RecordedCharges recorded);
  InvoicedUsage(const InvoicedUsage&) = delete;
  InvoicedUsage& operator=(const InvoicedUsage&) = delete;

  // From the first in which any project has a payer.
  std::span<const Month> months() const { return m_months; }
  const Month* month_starting(Instant start) const;

  // The months whose jobs were read, for an issue to record. The time before the first month counts as one.
  const RecordedCharges& priced_afresh() const { return m_priced_afresh; }

  // One for each project that has had a payer, by name. Its grants pay only for what is invoiced to it, and every month
  // is settled.
  std::span<const BudgetHistory> histories() const { return m_histories; }

  // Usage that is not free, and that no project with a payer covers.
  struct Unclaimed {
    int64_t jobs = 0;
    Amount cost = 0;
  };

  // By the month's place, then by account. Only of the months that are priced afresh.
  const std::vector<std::map<std::string, Unclaimed>>& unclaimed() const { return m_unclaimed; }

  // Stands for all jobs of all clusters, from the first month on.
  const Budget& all_jobs() const { return m_budgets.back(); }

  // Job by job, what a month charges the wanted projects.
  using OnJob = std::function<void(const Project& project, const store::Cluster& cluster, const model::Job& job,
                                   const PricedUsage& usage)>;
  void for_each_job(const Month& month, const std::function<bool(const Project&)>& is_wanted,
                    const OnJob& on_job) const;

private:
  RecordedCharges charges_of_months(std::span<const BudgetPeriods> requests, RecordedCharges recorded);
  void price(std::span<const BudgetPeriods> requests);
  void add_unclaimed(size_t month, const model::Job& group, const Charge& charge);

  const Bank& m_bank;
  Project m_everyone;
  std::vector<Budget> m_budgets; // The last takes what the others leave.
  std::vector<Month> m_months;
  RecordedCharges m_priced_afresh;
  std::vector<BudgetHistory> m_histories;
  std::vector<std::map<std::string, Unclaimed>> m_unclaimed;
};

} // namespace tresor::bank
