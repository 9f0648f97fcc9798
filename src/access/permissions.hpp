#pragma once

#include "access/caller.hpp"
#include "store/snapshot.hpp"

#include <map>

namespace tresor::access {

enum class Role { admin, coordinator, user };

// What Slurm's records of users and coordinators allow a caller to see.
class Permissions {
public:
  // Without a snapshot, for a store that has no jobs yet.
  Permissions(const Caller& caller, const store::Snapshot* snapshot);

  Role role() const { return m_role; }
  const std::string& user() const { return m_user; }

  // Includes the sub-accounts.
  std::vector<std::string> coordinated_accounts(const store::Cluster& cluster) const;

  // For anyone but an administrator: their own jobs, and those of the accounts that they coordinate.
  store::Condition visible_jobs(const store::Cluster& cluster) const;

private:
  Role m_role = Role::user;
  std::string m_user;
  std::map<std::string, std::vector<std::string>> m_coordinated; // By cluster.
};

} // namespace tresor::access
