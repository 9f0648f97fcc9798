// What the journal's entries add up to. The same rules refuse a new entry and check the stored ones.
#pragma once

#include "bank/ledger/project.hpp"
#include "bank/ledger/refund_index.hpp"

#include <functional>

namespace tresor::bank {

// The invoices of one month.
struct Issue {
  IssueLine line;
  int64_t entry = 0;
  std::vector<InvoiceLine> invoices;
};

class LedgerState {
public:
  // Gives today's login of whoever had this one at the moment.
  using LoginToday = std::function<std::string(std::string_view login, Instant moment)>;

  // The zone is that of the dates in messages.
  explicit LedgerState(const Zone& zone, LoginToday login_today = {})
      : m_zone(&zone), m_login_today(std::move(login_today)) {}
  LedgerState(const LedgerState&) = delete;
  LedgerState& operator=(const LedgerState&) = delete;

  // Throws an Error that names the rule that the entry breaks. The object must not be used after that.
  void apply(const store::JournalEntry& entry);

  // Makes withdrawals that are dated after `now` take effect now, or when their grant starts. They were posted before
  // the clock was set back, and the time that they took must not become available again.
  void bring_withdrawals_forward(Instant now);

  // Gives all terms new starts. The first of a month is another moment once the bank's zone has changed.
  void move_terms(const std::function<Instant(Instant)>& month_start);

  const std::map<std::string, Project, std::less<>>& projects() const { return m_projects; }

  // Throws Error, with a suggestion, for an unknown name.
  const Project& project(std::string_view name) const;

  std::span<const Rate> rates() const { return m_rates; }
  const RefundIndex& refunds() const { return m_refunds; }
  int64_t grant_count() const { return m_grant_count; }

  // In order, each starting where the last ended. All time before the first is closed too, and holds no grant.
  std::span<const CloseLine> closed_periods() const { return m_closed_periods; }
  Instant closed_until() const { return m_closed_periods.empty() ? k_min_time : m_closed_periods.back().period.to; }

  // When each of closed_periods() was posted.
  std::span<const Instant> closing_times() const { return m_closing_times; }

  // In order. What changes in the time before invoiced_until() is a correction.
  std::span<const Issue> issues() const { return m_issues; }
  Instant invoiced_until() const { return m_issues.empty() ? k_min_time : m_issues.back().line.period.to; }
  int64_t invoice_count() const { return m_invoice_count; }
  int64_t accepted_jobs(const std::string& month, std::string_view problem) const;

private:
  void add(const OpenLine& line);
  void add(const RetireLine& line);
  void add(const GrantLine& line);
  void add(const CarryLine& line);
  void add(const WithdrawalLine& line);
  void add(const ExtensionLine& line);
  void add(const RateLine& line);
  void add(const RefundLine& line);
  void add(const PayerLine& line);
  void add(const DiscountLine& line);
  void add(const FreeAmountLine& line);
  void add(const CapLine& line);
  void add(const CloseLine& line);
  void add(const IssueLine& line);
  void add(const InvoiceLine& line);
  void add(const AcceptanceLine& line);
  void add(const AlertLine& line);
  void add(const PushLine& line);

  Project& project_named(const std::string& name) { return m_projects.at(project(name).name); }
  std::string member(const std::string& login) const;
  Budget& start_budget(Project& owner, const std::string& resource, Instant from);
  void change_terms(const std::string& name, Instant from, std::function<void(Terms&)> change);
  static void require_share(std::string_view what, int64_t share);
  Budget& budget_of(const std::string& name, const std::string& resource);
  void mark_transferred_grants(const store::JournalEntry& entry);
  Grant& grant_of(const std::string& name, const std::string& resource, int64_t number);
  void require_open(Window window) const;
  void require_order(Window window) const;

  const Zone* m_zone;
  LoginToday m_login_today;
  int64_t m_entry = 0; // The number of the one being applied.
  Instant m_entry_time = 0;
  std::map<std::string, Project, std::less<>> m_projects;
  std::multimap<std::string, const Project*> m_projects_by_subject;
  std::vector<Rate> m_rates;
  RefundIndex m_refunds;
  std::vector<CloseLine> m_closed_periods;
  std::vector<Instant> m_closing_times;
  int64_t m_grant_count = 0;
  std::map<std::string, History<std::function<void(Terms&)>>> m_terms_changes; // By project.
  std::vector<Issue> m_issues;
  int64_t m_invoice_count = 0;
  std::map<std::pair<std::string, std::string>, int64_t> m_accepted_jobs; // By month and problem.
};

// Names end up in sacctmgr's arguments, where a comma would make a list, and in the headers of mail. Throws Error.
void require_plain_name(std::string_view what, std::string_view name);

} // namespace tresor::bank
