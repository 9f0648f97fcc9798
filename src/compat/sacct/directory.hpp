// The names behind numbers. The store's passwd and group files come first, and then the system's, which sacct uses.
#pragma once

#include "model/accounting.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tresor::compat::sacct {

// Reads each kind of fact when it is first needed.
class Directory {
public:
  explicit Directory(const model::Facts& facts) : m_facts(facts) {}

  // A copy that has read all its facts, so that another thread can use it.
  Directory detached();

  Text user_name(int64_t uid);
  Text group_name(int64_t gid);
  Int uid_of(std::string_view login);
  Int gid_of(std::string_view group);

  const model::Association* association(int64_t id);
  Int tres_id(std::string_view name);

private:
  // Both ways between names and numbers, with the failures remembered too.
  struct IdNameCache {
    std::unordered_map<int64_t, Name> names;
    std::map<std::string, Int, std::less<>> numbers;

    void add(const Name& name, const Int& number);
  };

  IdNameCache& users();
  IdNameCache& groups();

  const model::Facts& m_facts;
  std::optional<IdNameCache> m_users;
  std::optional<IdNameCache> m_groups;
  std::optional<std::unordered_map<int64_t, model::Association>> m_associations;
  std::vector<std::pair<std::string, int64_t>> m_tres_ids;
};

} // namespace tresor::compat::sacct
