// Who may see what. Every route that reads the store does so through a Visit.
#pragma once

#include "commands/command.hpp"
#include "web/identity.hpp"
#include "web/project_access.hpp"

namespace tresor::web {

enum class Role { admin, coordinator, user };

// One person's view of the store as it is now.
class Visit {
public:
  Visit(const Path& store, Identity identity);

  Role role() const { return m_role; }
  const std::string& user() const { return m_identity.user; }
  bool has_store() const { return m_has_store; }

  // False for a command that access.cpp does not list, unless the visitor is an admin.
  bool may_run(const Command& command) const;

  // Throws HttpError 403 for what the visitor may not see.
  void run(const Command& command, const Arguments& arguments, TableSink& table);

  // Throws HttpError 403 to anyone else.
  void require_admin(std::string_view what) const;

  // Without the jobs that the visitor may not see.
  Site site() { return visible_context().site(); }

private:
  void find_role();
  Context& visible_context();

  Context m_context; // Shows every job.
  Identity m_identity;
  bool m_has_store;
  Role m_role = Role::user;
  CoordinatedAccounts m_coordinated;
  std::optional<Context> m_hiding_context;
};

} // namespace tresor::web
