#include "usage/accounts/account_tree.hpp"

#include <algorithm>

namespace tresor::usage {

AccountTree::AccountTree(std::span<const model::Association> associations) {
  const auto add = [&](const std::string& account) {
    if (!account.empty() && account != k_root) {
      m_parents.try_emplace(account, k_root);
    }
  };
  for (const model::Association& association : associations) {
    const std::string account = association.account.value_or("");
    const std::string parent = association.parent_account.value_or("");
    add(account);
    if (association.user.value_or("").empty() && !parent.empty() && m_parents.contains(account)) {
      add(parent);
      m_parents[account] = parent;
    }
  }
  break_cycles();
  for (const auto& [account, parent] : m_parents) {
    m_children[parent].push_back(account);
  }
}

void AccountTree::break_cycles() {
  // Each walk towards root marks the accounts that it visits. A walk that meets its own mark has found a cycle.
  std::map<std::string_view, size_t> marks;
  size_t walk = 0;
  for (const auto& start : m_parents) {
    ++walk;
    for (auto step = m_parents.find(start.first); step != m_parents.end(); step = m_parents.find(step->second)) {
      const auto [mark, is_new] = marks.try_emplace(step->first, walk);
      if (!is_new) {
        if (mark->second == walk) {
          step->second = k_root;
        }
        break;
      }
    }
  }
}

std::optional<std::string> AccountTree::parent(std::string_view account) const {
  if (account == k_root) {
    return std::nullopt;
  }
  const auto found = m_parents.find(account);
  return found == m_parents.end() ? std::string(k_root) : found->second;
}

std::vector<std::string> AccountTree::children(std::string_view account) const {
  const auto found = m_children.find(account);
  return found == m_children.end() ? std::vector<std::string>() : found->second;
}

std::vector<std::string> AccountTree::subtree(std::string_view account) const {
  std::vector<std::string> accounts;
  std::vector<std::string> waiting{std::string(account)};
  while (!waiting.empty()) {
    accounts.push_back(std::move(waiting.back()));
    waiting.pop_back();
    const std::vector<std::string> below = children(accounts.back());
    waiting.insert(waiting.end(), below.rbegin(), below.rend());
  }
  return accounts;
}

std::vector<std::string> AccountTree::path(std::string_view account) const {
  std::vector<std::string> accounts;
  for (Name step(account); step; step = parent(accounts.back())) {
    accounts.push_back(*step);
  }
  std::ranges::reverse(accounts);
  return accounts;
}

bool AccountTree::is_within(std::string_view account, std::string_view top) const {
  return std::ranges::contains(path(account), top);
}

} // namespace tresor::usage
