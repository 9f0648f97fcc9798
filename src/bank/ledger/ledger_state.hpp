// What the journal's entries add up to. The same rules refuse a new entry and check the stored ones.
#pragma once

#include "bank/ledger/grant_pool.hpp"
#include "bank/ledger/rates.hpp"
#include "model/fields.hpp"
#include "store/journal.hpp"

#include <map>

namespace tresor::bank {

// The actions of a JournalLine, with the members that each uses. They are stored, so they never change.
namespace action {
constexpr std::string_view k_open = "open";         // project; account or qos; cluster, or "" for all.
constexpr std::string_view k_grant = "grant";       // project, resource, amount in seconds, from, to, its number.
constexpr std::string_view k_withdraw = "withdraw"; // project, resource, amount in seconds, from, grant.
constexpr std::string_view k_extend = "extend";     // project, resource, to, grant.
constexpr std::string_view k_rate = "rate";         // unit, resource, the place, amount as the price, from, to.
constexpr std::string_view k_refund = "refund";     // cluster, account, qos, job, job_id; from as submit, to as start.
constexpr std::string_view k_close = "close";       // from, to.
constexpr std::string_view k_alert = "alert";       // project, resource, amount as the percentage spent.
constexpr std::string_view k_push = "push";         // project, resource, cluster, amount as the limit in minutes.
} // namespace action

struct Project;

// One resource of one project. It is charged from the start of its first grant.
struct Budget {
  const Project* project = nullptr;
  std::string resource;
  std::vector<Grant> grants;
  int64_t alerted_percent = 0;

  Instant start() const;
};

struct Project {
  std::string name;
  std::string account; // With all accounts below it; or "".
  std::string qos;     // Or "".
  std::string cluster; // "" for all.
  std::vector<Budget> budgets;

  const Budget* find_budget(std::string_view resource) const;
  bool covers(std::string_view cluster_name) const { return cluster.empty() || cluster == cluster_name; }

  // "account chem" or "QOS grant".
  std::string subject() const;
};

class LedgerState {
public:
  // The zone is that of the dates in messages.
  explicit LedgerState(const Zone& zone) : m_zone(&zone) {}
  LedgerState(const LedgerState&) = delete;
  LedgerState& operator=(const LedgerState&) = delete;

  // Throws an Error that names the rule that the entry breaks. The book is then of no more use.
  void apply(const JournalEntry& entry);

  const std::map<std::string, Project, std::less<>>& projects() const { return m_projects; }

  // Throws Error, with a suggestion, for an unknown name.
  const Project& project(std::string_view name) const;

  std::span<const Rate> rates() const { return m_rates; }
  int64_t grant_count() const { return m_grant_count; }

  // The edges of the closed periods. All time before the first is closed too, and holds no grant.
  const std::vector<Instant>& closed_edges() const { return m_closed_edges; }
  Instant closed_until() const { return m_closed_edges.empty() ? k_dawn : m_closed_edges.back(); }

  // The number of the entry that refunded the attempt, or 0. Reads refund_columns().
  int64_t refund_of(std::string_view cluster, const Job& job) const;

  // The ids and base ids under which refunded jobs are found.
  std::vector<int64_t> refunded_ids() const;

private:
  struct Refund {
    JournalLine line;
    int64_t entry = 0;
  };

  void open(const JournalLine& line);
  void grant(const JournalLine& line);
  void withdraw(const JournalLine& line);
  void extend(const JournalLine& line);
  void rate(const JournalLine& line);
  void refund(const JournalLine& line, int64_t entry);
  void close(const JournalLine& line);

  int64_t refund_of(const JournalLine& attempt) const;
  Budget& budget_of(const JournalLine& line);
  Grant& grant_of(const JournalLine& line);
  void require_open_window(const JournalLine& line) const;

  const Zone* m_zone;
  std::map<std::string, Project, std::less<>> m_projects;
  std::multimap<std::string, const Project*> m_projects_by_subject;
  std::vector<Rate> m_rates;
  std::multimap<int64_t, Refund> m_refunds; // Each under its job's id and its base id.
  std::vector<Instant> m_closed_edges;
  int64_t m_grant_count = 0;
};

// Names end up in sacctmgr's arguments, where a comma would make a list, and in the headers of mail. Throws Error.
void require_plain_name(std::string_view what, std::string_view name);

bool has_priced(std::span<const Budget* const> budgets);

JournalLine rate_line(const Rate& rate);
Rate rate_of(const JournalLine& line);

// `cluster` is "" for one whose name may yet change.
JournalLine refund_line(std::string_view cluster, const Job& job);
JobColumns refund_columns();

// What the line did, as a phrase.
std::string describe(const JournalLine& line, const Zone& zone);

// The date alone if the moment is midnight.
std::string moment_text(Instant moment, const Zone& zone);
std::string span_text(Window window, const Zone& zone);

} // namespace tresor::bank
