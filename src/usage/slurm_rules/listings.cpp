#include "usage/slurm_rules/listings.hpp"

#include "base/text.hpp"
#include "usage/accounts/account_tree.hpp"

#include <algorithm>

namespace tresor::usage::slurm_rules {
namespace {

void sort_by_cpu(std::vector<UsageRow>& rows) {
  std::ranges::stable_sort(rows, {}, [](const UsageRow& row) {
    return std::pair<int64_t, std::string_view>(-row.amounts[TresSet::k_cpu], row.user);
  });
}

// One row for each user and account, in the place of their first.
std::vector<UsageRow> fold_partitions(std::vector<UsageRow> rows) {
  std::vector<UsageRow> folded;
  std::map<Payer, size_t> places;
  for (UsageRow& row : rows) {
    if (const auto [place, is_new] = places.try_emplace({row.account, row.user}, folded.size()); is_new) {
      folded.push_back(std::move(row));
    } else {
      add(folded[place->second].amounts, row.amounts);
    }
  }
  return folded;
}

// The accounts that the filter names, with all below them, in the order of the tree; and the depth of each.
std::vector<std::pair<std::string, size_t>> listed_accounts(const AccountTree& tree, const NameFilter& filter) {
  std::vector<std::string> tops;
  for (const std::string& account : tree.subtree(AccountTree::k_root)) {
    if (filter.admits(account) && (tops.empty() || !tree.is_within(account, tops.back()))) {
      tops.push_back(account);
    }
  }
  std::ranges::sort(tops);
  std::vector<std::pair<std::string, size_t>> accounts;
  for (const std::string& top : tops) {
    for (const std::string& account : tree.subtree(top)) {
      accounts.emplace_back(account, tree.level(account) - tree.level(top));
    }
  }
  return accounts;
}

// Also holds the accounts that only jobs know of.
template <typename Usage, typename AccountOf>
AccountTree tree_with(const Payers& payers, const Usage& usage, AccountOf account_of) {
  std::vector<model::Association> associations = payers.associations();
  for (const auto& entry : usage) {
    associations.push_back({.account = account_of(entry.first)});
  }
  return AccountTree(associations);
}

} // namespace

bool NameFilter::admits(std::string_view name) const {
  return names.empty() ||
         std::ranges::any_of(names, [&](const std::string& wanted) { return equals_ignoring_case(wanted, name); });
}

Listings::Listings(const Replay& replay, ListingFilter filter, PartitionRows partition_rows)
    : m_replay(replay), m_filter(std::move(filter)), m_payers(replay.facts()), m_partition_rows(partition_rows) {}

// In slurmdbd's order of associations, which settles ties.
std::vector<UsageRow> Listings::user_rows(const std::map<Payer, Amounts>& usage, const NameFilter& accounts) {
  using Place = std::tuple<std::string, int64_t, Payer>;
  std::map<Place, UsageRow> placed;
  const auto add_to = [&](const Payer& payer, const Amounts& amounts) {
    const model::Association* known = m_payers.find(payer);
    const Place place = known != nullptr ? Place(known->lineage.value_or(""), known->tree_order.value_or(0), payer)
                                         : Place("", 0, payer);
    add(placed.try_emplace(place, UsageRow{.account = payer.account, .user = payer.user, .partition = payer.partition})
            .first->second.amounts,
        amounts);
  };
  for (const auto& [payer, amounts] : usage) {
    if (payer.user.empty() || !m_filter.users.admits(payer.user) || !accounts.admits(payer.account)) {
      continue;
    }
    add_to(payer, amounts);
    const Payer plain{payer.account, payer.user};
    if (m_partition_rows == PartitionRows::counted_twice && !payer.partition.empty() &&
        m_payers.find(plain) != nullptr) {
      add_to(plain, amounts);
      m_has_counted_twice = true;
    }
  }
  std::vector<UsageRow> rows;
  rows.reserve(placed.size());
  for (auto& [place, row] : placed) {
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<UsageRow> Listings::accounts_by_user() {
  const std::map<Payer, Amounts> usage = usage_by_association(m_replay, m_payers);
  const auto rows_of_users = [&](const NameFilter& accounts) {
    std::vector<UsageRow> rows = user_rows(usage, accounts);
    return m_partition_rows == PartitionRows::folded ? fold_partitions(std::move(rows)) : rows;
  };
  if (!m_filter.users.names.empty()) {
    std::vector<UsageRow> rows = rows_of_users(m_filter.accounts);
    std::ranges::stable_sort(rows, {}, &UsageRow::user);
    return rows;
  }
  const AccountTree tree = tree_with(m_payers, usage, [](const Payer& payer) { return payer.account; });
  std::map<std::string, Amounts> totals;
  for (const auto& [payer, amounts] : usage) {
    for (const std::string& account : tree.path(payer.account)) {
      add(totals[account], amounts);
    }
  }
  std::vector<UsageRow> users = rows_of_users({});
  std::ranges::stable_sort(users, {}, [](const UsageRow& row) { return std::tie(row.account, row.user); });
  std::vector<UsageRow> rows;
  for (const auto& [account, depth] : listed_accounts(tree, m_filter.accounts)) {
    if (const auto total = totals.find(account); total != totals.end()) {
      rows.push_back({.account = account, .depth = depth, .amounts = total->second});
    }
    for (const UsageRow& user : std::ranges::equal_range(users, account, {}, &UsageRow::account)) {
      rows.emplace_back(user).depth = depth + 1;
    }
  }
  return rows;
}

std::vector<UsageRow> Listings::accounts_by_qos() {
  const auto usage = usage_by_qos(m_replay, m_payers);
  const AccountTree tree = tree_with(m_payers, usage, [](const auto& key) { return key.first.account; });
  // Slurm's order changes from run to run, and the first row sets the width. Most often that is the default QOS.
  std::map<std::string, int64_t> ids;
  for (const model::Qos& qos : m_replay.facts().all<model::Qos>()) {
    ids[qos.name.value_or("")] = qos.id.value_or(0);
  }
  std::map<std::string, std::map<std::pair<int64_t, std::string>, Amounts>> totals;
  for (const auto& [key, amounts] : usage) {
    if (m_filter.qos.admits(key.second)) {
      for (const std::string& account : tree.path(key.first.account)) {
        add(totals[account][{ids[key.second], key.second}], amounts);
      }
    }
  }
  std::vector<UsageRow> rows;
  for (const auto& [account, depth] : listed_accounts(tree, m_filter.accounts)) {
    for (const auto& [qos, amounts] : totals[account]) {
      rows.push_back({.account = account, .qos = qos.second, .depth = depth, .amounts = amounts});
    }
  }
  return rows;
}

std::vector<UsageRow> Listings::users_by_account() {
  const std::map<Payer, Amounts> usage = usage_by_association(m_replay, m_payers);
  std::vector<UsageRow> rows = fold_partitions(user_rows(usage, m_filter.accounts));
  // A user's rows with equal usage come in the order of the tree, with each account's children by name.
  const AccountTree tree = tree_with(m_payers, usage, [](const Payer& payer) { return payer.account; });
  std::map<std::string, size_t> places;
  for (std::string& account : tree.subtree(AccountTree::k_root)) {
    places.emplace(std::move(account), places.size());
  }
  std::ranges::stable_sort(rows, {}, [&](const UsageRow& row) { return places[row.account]; });
  sort_by_cpu(rows);
  return rows;
}

std::vector<UsageRow> Listings::top_users(bool is_grouped, size_t tres) {
  std::vector<UsageRow> rows;
  std::map<std::string, size_t> places;
  for (UsageRow& row : user_rows(usage_by_association(m_replay, m_payers), m_filter.accounts)) {
    const auto [place, is_new] = places.try_emplace(row.user, rows.size());
    if (is_new || !is_grouped) {
      rows.push_back(std::move(row));
      continue;
    }
    UsageRow& group = rows[place->second];
    add(group.amounts, row.amounts);
    group.partition = group.partition == row.partition ? row.partition : "";
    if (!(", " + group.account + ",").contains(", " + row.account + ",")) {
      group.account += ", " + row.account;
    }
  }
  sort_by_cpu(rows);
  if (!rows.empty()) {
    m_busiest = rows.front().amounts;
  }
  if (tres != TresSet::k_cpu) {
    std::ranges::reverse(rows);
    std::ranges::stable_sort(rows, {}, [&](const UsageRow& row) { return -row.amounts[tres]; });
  }
  return rows;
}

std::vector<UsageRow> Listings::users_by_wckey() {
  std::vector<UsageRow> rows;
  for (const auto& [key, amounts] : usage_by_wckey(m_replay)) {
    if (m_filter.wckeys.admits(key.first) && m_filter.users.admits(key.second)) {
      rows.push_back({.user = key.second, .wckey = key.first, .amounts = amounts});
    }
  }
  sort_by_cpu(rows);
  return rows;
}

std::vector<UsageRow> Listings::wckeys_by_user() {
  std::vector<UsageRow> users = users_by_wckey();
  std::ranges::sort(users, {}, [](const UsageRow& row) { return std::tie(row.wckey, row.user); });
  std::vector<UsageRow> rows;
  size_t total = 0;
  for (UsageRow& user : users) {
    if (rows.empty() || rows[total].wckey != user.wckey) {
      total = rows.size();
      rows.push_back({.wckey = user.wckey});
    }
    add(rows[total].amounts, user.amounts);
    rows.push_back(std::move(user));
  }
  return rows;
}

} // namespace tresor::usage::slurm_rules
