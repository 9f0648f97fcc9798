#include "commands/bank/own_projects.hpp"

#include "base/text.hpp"
#include "commands/bank/support.hpp"

namespace tresor::commands {

access::OwnProjects own_projects(access::Context& context, access::Context& unrestricted,
                                 const std::vector<std::string>& asked) {
  access::OwnProjects own =
      unrestricted.has_snapshot()
          ? access::own_projects(open_bank(unrestricted), unrestricted.snapshot(), context.permissions())
          : access::OwnProjects();
  for (const std::string& project : asked) {
    if (!own.visible.contains(project)) {
      throw access::AccessDenied("you belong to no project {}", in_quotes(project));
    }
  }
  return own;
}

} // namespace tresor::commands
