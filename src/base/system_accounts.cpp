#include "base/system_accounts.hpp"

#include <cerrno>
#include <vector>

#include <grp.h>
#include <pwd.h>

namespace tresor {
namespace {

SystemUser copy_of_entry(const passwd& entry) {
  return {.uid = entry.pw_uid, .login = entry.pw_name, .gecos = entry.pw_gecos != nullptr ? entry.pw_gecos : ""};
}

SystemGroup copy_of_entry(const group& entry) {
  return {.gid = entry.gr_gid, .name = entry.gr_name};
}

// Calls getpwuid_r or one of its kind. A group's entry lists all its members, so the buffer may have to grow.
template <typename Entry, typename LookUp, typename Key>
auto look_up_entry(LookUp look_up, Key key) -> std::optional<decltype(copy_of_entry(Entry()))> {
  constexpr size_t k_largest_buffer = size_t{64} << 20;
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> buffer(4096);
  while (look_up(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE && buffer.size() < k_largest_buffer) {
    buffer.resize(buffer.size() * 4);
  }
  return found != nullptr ? std::optional(copy_of_entry(entry)) : std::nullopt;
}

} // namespace

std::optional<SystemUser> find_system_user(int64_t uid) {
  return look_up_entry<passwd>(::getpwuid_r, static_cast<uid_t>(uid));
}

std::optional<SystemUser> find_system_user(const std::string& login) {
  return look_up_entry<passwd>(::getpwnam_r, login.c_str());
}

std::optional<SystemGroup> find_system_group(int64_t gid) {
  return look_up_entry<group>(::getgrgid_r, static_cast<gid_t>(gid));
}

std::optional<SystemGroup> find_system_group(const std::string& name) {
  return look_up_entry<group>(::getgrnam_r, name.c_str());
}

} // namespace tresor
