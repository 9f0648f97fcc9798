#include "usage/query/logins.hpp"

#include "model/accounting.hpp"

namespace tresor {

Logins::Logins(const Facts& facts) {
  for (const Person& person : facts.all<Person>()) {
    if (person.uid) {
      m_by_uid.emplace(*person.uid, *person.login);
    }
  }
}

Text Logins::of(const Job& job) const {
  const auto found = job.user || !job.uid ? m_by_uid.end() : m_by_uid.find(*job.uid);
  return found == m_by_uid.end() ? job.user : Text(found->second);
}

} // namespace tresor
