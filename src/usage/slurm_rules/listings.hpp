// The rows of sreport's reports on accounts, users and wckeys, in Slurm's order.
#pragma once

#include "usage/slurm_rules/payers.hpp"

namespace tresor::usage::slurm_rules {

struct UsageRow {
  std::string account;
  std::string user;
  std::string partition;
  std::string wckey;
  std::string qos;
  size_t depth = 0; // How many of the accounts above it are listed.
  Amounts amounts;
};

// Names in any letter case. Without any, it admits all.
struct NameFilter {
  std::vector<std::string> names;

  bool admits(std::string_view name) const;
};

struct ListingFilter {
  NameFilter accounts;
  NameFilter users;
  NameFilter wckeys;
  NameFilter qos;
};

// How reports list a user's associations that name a partition.
enum class PartitionRows {
  apart,
  counted_twice, // Also added to the row of the plain association.
  folded,        // One row for the user in the account, except in top_users().
};

class Listings {
public:
  Listings(const Replay& replay, ListingFilter filter, PartitionRows partition_rows);

  std::vector<UsageRow> accounts_by_user();
  std::vector<UsageRow> accounts_by_qos();
  std::vector<UsageRow> users_by_account();
  std::vector<UsageRow> users_by_wckey();
  std::vector<UsageRow> wckeys_by_user();

  // A row for each association, or each user if grouped, with the most of the TRES first.
  std::vector<UsageRow> top_users(bool is_grouped, size_t tres);

  // After top_users(): its row with the most CPU time, to which Slurm fits the columns.
  const std::optional<Amounts>& busiest() const { return m_busiest; }

  // Whether any row given so far counts usage twice.
  bool has_counted_twice() const { return m_has_counted_twice; }

private:
  std::vector<UsageRow> user_rows(const std::map<Payer, Amounts>& usage, const NameFilter& accounts);

  const Replay& m_replay;
  ListingFilter m_filter;
  Payers m_payers;
  PartitionRows m_partition_rows;
  std::optional<Amounts> m_busiest;
  bool m_has_counted_twice = false;
};

} // namespace tresor::usage::slurm_rules
