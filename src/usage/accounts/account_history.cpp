#include "usage/accounts/account_history.hpp"

#include "base/text.hpp"

#include <set>

#include <fmt/format.h>

namespace tresor::usage {
namespace {

AccountTree tree_shared_by_clusters(const store::Snapshot& snapshot) {
  std::map<std::string, std::set<std::string>> parents;
  for (const store::Cluster& cluster : snapshot.clusters()) {
    const AccountTree tree(snapshot.facts(cluster));
    for (const std::string& account : tree.subtree(AccountTree::k_root)) {
      if (const std::optional<std::string> parent = tree.parent(account)) {
        parents[account].insert(*parent);
      }
    }
  }
  std::vector<model::Association> associations;
  associations.reserve(parents.size());
  for (const auto& [account, choices] : parents) {
    associations.push_back({.account = account, .parent_account = choices.size() == 1 ? *choices.begin() : ""});
  }
  return AccountTree(associations);
}

} // namespace

AccountHistory::AccountHistory(const store::Snapshot& snapshot, const store::Cluster& cluster) {
  AccountTree tree(snapshot.facts(cluster));
  if (!tree.is_known()) {
    tree = tree_shared_by_clusters(snapshot);
    m_is_borrowed = tree.is_known();
  }
  m_trees.push_back({.value = std::move(tree)});
}

void add_account_tree_note(const store::Snapshot& snapshot, const store::Cluster& cluster, TableSink& table) {
  if (snapshot.clusters().size() > 1 && AccountHistory(snapshot, cluster).is_borrowed()) {
    table.note(fmt::format("The accounts of {0} are placed as on the other clusters. For its own tree, run there: "
                           "sacctmgr -P show assoc WithDeleted cluster={0} | tresor import -",
                           printable(cluster.name)));
  }
}

} // namespace tresor::usage
