// What an export puts in place of people's names.
#pragma once

#include "model/fields.hpp"
#include "store/db/engine.hpp"
#include "store/snapshot.hpp"

#include <set>

namespace tresor::store {

class Pseudonyms {
public:
  // Collects the logins of the whole store, since a name on one cluster can hold a login from another.
  Pseudonyms(const Snapshot& snapshot, std::string key);

  // The SQL for a column that is not free text. It is valid while this object lives.
  std::string expression(model::JobColumn column) const;
  std::string expression(model::StepColumn column) const;

  // The same for another table's column, which holds such names as `like` does.
  std::string expression(std::string_view column, model::JobColumn like) const;

private:
  enum class Rule : int64_t { always, if_login, if_login_or_automatic };

  std::string call(std::string_view column, Rule rule) const;
  std::string replacement(std::string_view name, Rule rule) const;
  bool holds_login(std::string_view name) const;
  static void replace_names(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output);

  std::string m_key;
  std::set<std::string, std::less<>> m_logins; // In lower case.
  ObjectHandle m_handle{this};
};

} // namespace tresor::store
