#include "compat/sacct/directory.hpp"

#include "base/system_accounts.hpp"

namespace tresor::compat::sacct {
namespace {

template <typename Map, typename Key, typename LookUp>
const Map::mapped_type& remembered(Map& map, const Key& key, LookUp look_up) {
  if (const auto found = map.find(key); found != map.end()) {
    return found->second;
  }
  return map.emplace(key, look_up()).first->second;
}

} // namespace

void Directory::IdNameCache::add(const Name& name, const Int& number) {
  if (name && number) {
    names.emplace(*number, name);
    numbers.emplace(*name, number);
  }
}

Directory::IdNameCache& Directory::users() {
  if (!m_users) {
    m_users.emplace();
    for (const model::Person& person : m_facts.all<model::Person>()) {
      m_users->add(person.login, person.uid);
    }
  }
  return *m_users;
}

Directory::IdNameCache& Directory::groups() {
  if (!m_groups) {
    m_groups.emplace();
    for (const model::UnixGroup& group : m_facts.all<model::UnixGroup>()) {
      m_groups->add(group.name, group.gid);
    }
  }
  return *m_groups;
}

Directory Directory::detached() {
  users();
  groups();
  association(0);
  tres_id("");
  return *this;
}

Text Directory::user_name(int64_t uid) {
  return remembered(users().names, uid, [&] {
    const auto entry = find_system_user(uid);
    return entry ? Name(entry->login) : std::nullopt;
  });
}

Text Directory::group_name(int64_t gid) {
  return remembered(groups().names, gid, [&] {
    const auto entry = find_system_group(gid);
    return entry ? Name(entry->name) : std::nullopt;
  });
}

Int Directory::uid_of(std::string_view login) {
  return remembered(users().numbers, login, [&] {
    const auto entry = find_system_user(std::string(login));
    return entry ? Int(entry->uid) : std::nullopt;
  });
}

Int Directory::gid_of(std::string_view group_name) {
  return remembered(groups().numbers, group_name, [&] {
    const auto entry = find_system_group(std::string(group_name));
    return entry ? Int(entry->gid) : std::nullopt;
  });
}

const model::Association* Directory::association(int64_t id) {
  if (!m_associations) {
    m_associations.emplace();
    for (model::Association& association : m_facts.all<model::Association>()) {
      const int64_t number = association.id.value_or(-1);
      m_associations->emplace(number, std::move(association));
    }
  }
  const auto found = m_associations->find(id);
  return found != m_associations->end() ? &found->second : nullptr;
}

Int Directory::tres_id(std::string_view name) {
  if (m_tres_ids.empty()) {
    m_tres_ids = {{"cpu", 1},     {"mem", 2},     {"energy", 3}, {"node", 4},
                  {"billing", 5}, {"fs/disk", 6}, {"vmem", 7},   {"pages", 8}};
    for (const model::TresType& type : m_facts.all<model::TresType>()) {
      if (type.name && type.id) {
        m_tres_ids.emplace_back(*type.name, *type.id);
      }
    }
  }
  for (const auto& [known, id] : m_tres_ids) {
    if (known == name) {
      return id;
    }
  }
  return std::nullopt;
}

} // namespace tresor::compat::sacct
