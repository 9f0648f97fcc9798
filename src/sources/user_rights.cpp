#include "sources/user_rights.hpp"

#include "sources/current_facts.hpp"

namespace tresor::sources {

void give_coordinators(RecordSink& sink, std::string_view cluster, RightsListing listing) {
  sink.change_facts(cluster, [listing = std::move(listing)](model::WritableFacts& facts, Instant as_of) {
    for (model::Coordinator& stored : facts.all<model::Coordinator>()) {
      if (listing.users.contains(*stored.user) || listing.accounts.contains(*stored.account)) {
        retire_fact(facts, std::move(stored), as_of);
      }
    }
    // Of two values as of one moment, the second wins.
    for (const model::Coordinator& coordinator : listing.coordinators) {
      facts.put(coordinator, as_of);
    }
  });
}

void revoke_unlisted_users(RecordSink& sink, std::string_view cluster, std::set<std::string> names) {
  if (names.size() < 2 || !names.contains("root")) {
    return;
  }
  sink.change_facts(cluster, [names = std::move(names)](model::WritableFacts& facts, Instant as_of) {
    for (model::SlurmUser& stored : facts.all<model::SlurmUser>()) {
      if (!names.contains(*stored.name)) {
        retire_fact(facts, std::move(stored), as_of);
      }
    }
    for (model::Coordinator& stored : facts.all<model::Coordinator>()) {
      if (!names.contains(*stored.user)) {
        retire_fact(facts, std::move(stored), as_of);
      }
    }
  });
}

} // namespace tresor::sources
