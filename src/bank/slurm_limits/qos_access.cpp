#include "bank/slurm_limits/qos_access.hpp"

#include "base/text.hpp"

namespace tresor::bank {

QosAccess::QosAccess(std::span<const model::Association> associations) {
  const auto is_of_user = [](const model::Association& association) { return !association.user.value_or("").empty(); };
  // Only users submit jobs. A listing without any still shows what they would inherit.
  const bool lists_users = std::ranges::any_of(associations, is_of_user);
  for (const model::Association& association : associations) {
    if (association.deleted == 1 || !association.qos || (lists_users && !is_of_user(association))) {
      continue;
    }
    m_is_known = true;
    for (std::string_view name : split(*association.qos, ',')) {
      name.remove_prefix(name.starts_with('+') ? 1 : 0);
      if (!name.empty() && !name.starts_with('-')) {
        m_by_account[association.account.value_or("")].emplace(name);
      }
    }
  }
}

std::set<std::string> QosAccess::of(std::span<const std::string> accounts) const {
  std::set<std::string> all;
  for (const std::string& account : accounts) {
    if (const auto found = m_by_account.find(account); found != m_by_account.end()) {
      all.insert_range(found->second);
    }
  }
  return all;
}

bool QosAccess::is_open_to_anyone(const std::string& qos) const {
  return std::ranges::any_of(m_by_account, [&](const auto& account) { return account.second.contains(qos); });
}

} // namespace tresor::bank
