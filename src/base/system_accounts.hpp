// This machine's users and groups. Any thread may call these. Each gives nothing for one that is unknown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tresor {

struct SystemUser {
  int64_t uid = 0;
  std::string login;
  std::string gecos; // The full name and other details, between commas.
};

struct SystemGroup {
  int64_t gid = 0;
  std::string name;
};

std::optional<SystemUser> find_system_user(int64_t uid);
std::optional<SystemUser> find_system_user(const std::string& login);
std::optional<SystemGroup> find_system_group(int64_t gid);
std::optional<SystemGroup> find_system_group(const std::string& name);

} // namespace tresor
