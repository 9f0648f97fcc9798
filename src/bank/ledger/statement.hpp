// A statement of one budget for one period, and the form in which closing stores it.
#pragma once

#include "bank/ledger/ledger_state.hpp"
#include "store/cluster.hpp"

#include <functional>

namespace tresor::bank {

// What jobs cost in a period. Adjustments and refunds include those of jobs in the closed periods before it.
struct Spending {
  Amount charged = 0;
  Amount adjusted = 0;
  Amount refunded = 0;
  int64_t incomplete_jobs = 0; // Their charge is not fully known.
  int64_t suspect_jobs = 0;    // Their recorded run time is not believed.

  Amount used() const { return charged + adjusted - refunded; }
  void add(const Spending& other);
  bool operator==(const Spending&) const = default;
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
  Spending spending;     // At list prices.
  Amount discounted = 0; // These two are as in BudgetTotals.
  Amount settled = 0;
  std::vector<JobSpending> jobs; // Only if asked for.

  Amount used() const { return spending.used() - discounted; }
  Amount closing() const { return opening + granted - withdrawn - used() - expired + settled; }

  // Makes it cover the next period too.
  void append(Statement next);

  // Orders the jobs by submit time, and gives each one row. The clusters are the store's.
  void merge_jobs(std::span<const store::Cluster> clusters);

  // Counts the incomplete and suspect jobs from the merged rows. A sum over periods would count a job in each.
  void recount_jobs();

  bool jobs_add_up() const;
};

// The cluster's name today. A store's first cluster may have been given its name after a period was closed.
std::string_view present_cluster_name(std::string_view cluster, std::span<const store::Cluster> clusters);

// The cells of stored statements. Taking one removes it from the line, and throws Error if it is no number.
void write_amount(std::string& text, Amount amount);
Amount take_amount(std::string_view& line);
int64_t take_number(std::string_view& line);

// The jobs of a stored statement.
void append_job_row(std::string& text, const JobSpending& row);
void decode_job_rows(std::string_view text, const std::function<void(const JobSpending& row)>& on_job);

store::StoredStatement encode_statement(const Statement& statement, const Budget& budget, Instant from);

// The statements of closed periods. Throws Error for one that cannot be read.
class ClosedStatements {
public:
  explicit ClosedStatements(const store::Journal& journal);

  std::span<const store::StoredStatement> of(const Budget& budget) const;
  Statement read(const store::StoredStatement& stored, bool with_jobs) const;

  // Those that start in the window, as one.
  Statement within(const Budget& budget, Window window, bool with_jobs) const;

  // The job rows of all the budget's closed periods, without holding them in memory.
  void for_each_job(const Budget& budget, const std::function<void(const JobSpending& row)>& on_job) const;

private:
  const store::Journal& m_journal;
  std::vector<store::StoredStatement> m_stored;
};

} // namespace tresor::bank
