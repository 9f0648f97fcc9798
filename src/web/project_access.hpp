// Which of the bank's projects someone who is no admin may look at.
#pragma once

#include "commands/command.hpp"

namespace tresor::web {

// The accounts that a user coordinates, with all below them, by cluster.
using CoordinatedAccounts = std::map<std::string, std::vector<std::string>>;

// Runs a report of the bank on the user's projects only. Of rows about single users it keeps their own, and all of a
// project that they coordinate. Throws HttpError 403 for any other project, whether it exists or not.
void report_own_projects(Context& context, const std::string& user, const CoordinatedAccounts& coordinated,
                         const Command& command, const Arguments& arguments, TableSink& table);

} // namespace tresor::web
