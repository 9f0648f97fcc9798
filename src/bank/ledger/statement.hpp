// A statement of one budget for one period, and the form in which closing keeps it.
#pragma once

#include "bank/ledger/ledger_state.hpp"
#include "store/cluster.hpp"

namespace tresor::bank {

// What jobs cost in a period. Adjustments and refunds include those of jobs in the closed periods before it.
struct Spending {
  Amount charged = 0;
  Amount adjusted = 0;
  Amount refunded = 0;
  int64_t incomplete_jobs = 0;

  Amount used() const { return charged + adjusted - refunded; }
  void add(const Spending& other);
};

struct JobSpending {
  std::string job;
  Instant submit = 0;
  std::string user;
  std::string cluster;
  Spending spending;
};

struct Statement {
  Amount opening = 0;
  Amount granted = 0;
  Amount withdrawn = 0;
  Amount expired = 0;
  Spending spending;
  std::vector<JobSpending> jobs; // Only if asked for.

  Amount closing() const { return opening + granted - withdrawn - spending.used() - expired; }

  // Makes it cover the next period too.
  void append(Statement next);

  // Orders the jobs by submit time, and gives each one row. The clusters are the store's.
  void merge_jobs(std::span<const Cluster> clusters);

  // Of the merged jobs. The sum over periods counts a job in each that it ran in.
  int64_t count_incomplete_jobs() const;
};

JournalSheet encode_statement(const Statement& sheet, const Budget& budget, Instant from);

// The sheets of closed periods. Throws Error for one that cannot be read.
class ClosedStatements {
public:
  explicit ClosedStatements(const Journal& journal);

  std::span<const JournalSheet> of(const Budget& budget) const;
  Statement read(const JournalSheet& frozen, bool with_jobs) const;

  // Those that start in the window, as one.
  Statement within(const Budget& budget, Window window, bool with_jobs) const;

private:
  const Journal& m_journal;
  std::vector<JournalSheet> m_sheets;
};

} // namespace tresor::bank
