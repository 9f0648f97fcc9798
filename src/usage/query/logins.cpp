#include "usage/query/logins.hpp"

#include "model/accounting.hpp"

namespace tresor::usage {

Logins::Logins(const model::Facts& facts) {
  for (const model::Person& person : facts.all<model::Person>()) {
    if (person.uid) {
      m_by_uid.emplace(*person.uid, *person.login);
    }
  }
}

Text Logins::of(const model::Job& job) const {
  const auto found = job.user || !job.uid ? m_by_uid.end() : m_by_uid.find(*job.uid);
  return found == m_by_uid.end() ? job.user : Text(found->second);
}

} // namespace tresor::usage
