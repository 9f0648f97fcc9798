#include "access/caller.hpp"

#include <array>

#include <pwd.h>
#include <unistd.h>

namespace tresor {

Caller Caller::of_process() {
  return {.uid = ::getuid(), .is_admin = true};
}

std::string Caller::login() const {
  if (!user.empty() || !uid) {
    return user;
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  ::getpwuid_r(static_cast<uid_t>(*uid), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(*uid);
}

} // namespace tresor
