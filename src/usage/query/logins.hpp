#pragma once

#include "model/fact.hpp"

#include <unordered_map>

namespace tresor::usage {

// Names the users whom a source knew only by number.
class Logins {
public:
  explicit Logins(const model::Facts& facts);

  // Reads user and uid.
  Text of(const model::Job& job) const;

private:
  std::unordered_map<int64_t, std::string> m_by_uid;
};

} // namespace tresor::usage
