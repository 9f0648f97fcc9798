#pragma once

#include "model/accounting.hpp"

#include <map>
#include <set>
#include <span>

namespace tresor::bank {

// Which QOS the users of each account may ask for, by one cluster's associations.
class QosAccess {
public:
  explicit QosAccess(std::span<const model::Association> associations);

  // False if there are no associations, or if their source left out the QOS.
  bool is_known() const { return m_is_known; }

  std::set<std::string> of(std::span<const std::string> accounts) const;
  bool is_open_to_anyone(const std::string& qos) const;

private:
  std::map<std::string, std::set<std::string>> m_by_account;
  bool m_is_known = false;
};

} // namespace tresor::bank
