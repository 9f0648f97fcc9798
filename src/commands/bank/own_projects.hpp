#pragma once

#include "access/context.hpp"
#include "access/projects.hpp"

namespace tresor::commands {

// The projects of a caller who is no administrator. `unrestricted` is from Context::unrestricted(). Throws AccessDenied
// if one that they have asked for is not among them, whether it exists or not.
access::OwnProjects own_projects(access::Context& context, access::Context& unrestricted,
                                 const std::vector<std::string>& asked);

} // namespace tresor::commands
