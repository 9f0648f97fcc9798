#pragma once

#include "model/accounting.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::usage {

// The hierarchy of one cluster's accounts, deleted ones included because their jobs remain. It is always one tree: an
// account that is unknown, has no parent or closes a cycle counts as a child of root.
class AccountTree {
public:
  static constexpr std::string_view k_root = "root";

  explicit AccountTree(const model::Facts& facts) : AccountTree(facts.all<model::Association>()) {}
  explicit AccountTree(std::span<const model::Association> associations);

  // Whether any associations were imported.
  bool is_known() const { return !m_parents.empty(); }
  bool contains(std::string_view account) const { return account == k_root || m_parents.contains(account); }

  // Root has no parent.
  std::optional<std::string> parent(std::string_view account) const;

  // The children are sorted by name.
  std::vector<std::string> children(std::string_view account) const;

  // The account, then all below it, each before its children.
  std::vector<std::string> subtree(std::string_view account) const;

  // From root down to the account.
  std::vector<std::string> path(std::string_view account) const;

  // Root is at level 0.
  size_t level(std::string_view account) const { return path(account).size() - 1; }

  // Whether the account is `top` or below it.
  bool is_within(std::string_view account, std::string_view top) const;

private:
  void break_cycles();

  std::map<std::string, std::string, std::less<>> m_parents;
  std::map<std::string, std::vector<std::string>, std::less<>> m_children;
};

} // namespace tresor::usage
