#pragma once

#include "base/dated.hpp"
#include "base/table.hpp"
#include "store/snapshot.hpp"
#include "usage/accounts/account_tree.hpp"

namespace tresor::usage {

// The tree of accounts that a cluster's usage belongs to at each moment. A cluster whose own associations are unknown
// borrows the parents on which the store's other clusters agree, since the clusters of a site share their accounts.
class AccountHistory {
public:
  AccountHistory(const store::Snapshot& snapshot, const store::Cluster& cluster);

  const History<AccountTree>& trees() const { return m_trees; }
  const AccountTree& at(Instant moment) const { return *value_at(m_trees, moment); }
  std::vector<Instant> changes() const { return change_times(m_trees); }

  bool is_known() const { return m_trees.back().value.is_known(); }
  bool is_borrowed() const { return m_is_borrowed; }

private:
  History<AccountTree> m_trees; // The first applies to all earlier time.
  bool m_is_borrowed = false;
};

// Adds a note if the cluster's tree is borrowed. Reports that use the tree call it.
void add_account_tree_note(const store::Snapshot& snapshot, const store::Cluster& cluster, TableSink& table);

} // namespace tresor::usage
