#include "access/caller.hpp"

#include "base/system_accounts.hpp"

#include <unistd.h>

namespace tresor::access {

Caller Caller::of_process() {
  return {.uid = ::getuid(), .gid = ::getgid(), .is_admin = true};
}

std::string Caller::login() const {
  if (!user.empty() || !uid) {
    return user;
  }
  const std::optional<SystemUser> known = find_system_user(*uid);
  return known ? known->login : std::to_string(*uid);
}

} // namespace tresor::access
