// Who administers Slurm and who coordinates an account, from listings that may cover only some users or accounts.
#pragma once

#include "model/accounting.hpp"
#include "sources/sink.hpp"

#include <set>
#include <string>
#include <vector>

namespace tresor::sources {

struct RightsListing {
  std::vector<model::Coordinator> coordinators;
  std::set<std::string> users;    // All accounts that these coordinate are listed.
  std::set<std::string> accounts; // All coordinators of these are listed.
};

// Stores the coordinators, and revokes the stored ones that the listing would have shown.
void give_coordinators(RecordSink& sink, std::string_view cluster, RightsListing listing);

// If the names are those of all users, marks the other stored users as deleted, and revokes their rights. A listing
// with root and anyone else is taken to be whole, since a filter seldom keeps root and a right must not outlive its
// user.
void revoke_unlisted_users(RecordSink& sink, std::string_view cluster, std::set<std::string> names);

} // namespace tresor::sources
