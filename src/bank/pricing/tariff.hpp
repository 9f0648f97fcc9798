// Which budgets a job is charged to, and how much: the one definition behind balances, statements and quotes.
#pragma once

#include "bank/bank.hpp"
#include "usage/grouping.hpp"

#include <unordered_map>

namespace tresor::bank {

struct Cost {
  Amount amount = 0;

  // Whether jobs add an unknown amount to it. All do if the GPU type or a rate is lacking; otherwise those that lack
  // one of these counts.
  bool misses_all = false;
  bool needs_cpus = false;
  bool needs_gpus = false;
  bool needs_memory = false;
  bool needs_billing = false;

  int64_t incomplete_jobs(const JobCounts& jobs) const;
};

// Applies to the jobs of one cluster.
class Tariff {
public:
  // The budgets that pay for a job, or for a group of jobs that agree in columns(), and where it ran.
  struct Match {
    struct Piece {
      Place place;
      Allocation allocation; // Only if jobs are split.
    };

    std::vector<size_t> budgets; // Indexes into the list that the tariff was made with.
    std::vector<Piece> pieces;
  };

  // Of a budget, only the project and the resource are read.
  Tariff(const Bank& bank, const Cluster& cluster, std::span<const Budget* const> budgets, std::span<const Rate> rates);

  bool charges_nothing() const { return m_by_account.empty() && m_by_qos.empty() && m_of_root.empty(); }

  // As few as the budgets and rates need, so that jobs fall into few groups.
  const JobColumns& columns() const { return m_columns; }

  // Holds for every job that is charged, and may hold for more.
  Condition condition() const;

  // When a rate that matters starts or ends.
  std::vector<Instant> change_times() const;

  Match match(const Job& job) const;

  // For usage between two of change_times(); the moment is the first of them.
  Cost cost(const Match& match, size_t budget, const Usage& usage, Instant moment) const;

private:
  using Index = std::unordered_map<std::string, std::vector<size_t>>;

  void add_price(Cost& cost, std::string_view unit, const Place& place, const Usage& usage, Instant moment) const;

  std::string m_cluster;
  std::vector<std::string> m_resources; // Of each budget.
  std::vector<Rate> m_rates;
  Index m_by_account; // Each account has the budgets of its ancestors too.
  Index m_by_qos;
  std::vector<size_t> m_of_root; // These also pay for accounts that the tree lacks.
  JobColumns m_columns;
  std::optional<Grouping::Keys> m_keys;
  std::vector<std::string Place::*> m_key_members;
};

// These read allocation_columns().
Usage usage_of(const Job& job, int64_t seconds);
JobCounts counts_of(const Job& job);

// The columns of all lists, each once.
JobColumns joined(std::initializer_list<JobColumns> lists);

} // namespace tresor::bank
