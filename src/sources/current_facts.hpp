// For sources that list all of slurmdbd's associations, QOS and the like.
#pragma once

#include "model/accounting.hpp"
#include "sources/sink.hpp"

#include <set>
#include <vector>

namespace tresor::sources {

// The values of a fact's keys, as one text.
std::string key_of_fact(const model::FactFields& fields);

// slurmdbd removes without a trace what is deleted while it is new or unused.
template <typename Fact>
void retire_fact(model::WritableFacts& facts, Fact fact, Instant as_of) {
  if (fact.deleted.value_or(0) == 0) {
    fact.deleted = 1;
    facts.put(std::move(fact), as_of);
  }
}

// A reservation that has gone was either purged, and stays, or was moved or deleted before it began.
void retire_fact(model::WritableFacts& facts, model::Reservation reservation, Instant as_of);

// Merges the facts. If they are current and complete, stored ones that are not among them are retired.
template <typename Fact>
void give_facts(RecordSink& sink, std::string_view cluster, std::vector<Fact> given, bool is_current) {
  std::set<std::string> keys;
  for (Fact& fact : given) {
    keys.insert(key_of_fact(model::FactFields(fact)));
    sink.fact(cluster, std::move(fact));
  }
  if (is_current) {
    sink.change_facts(cluster, [keys = std::move(keys)](model::WritableFacts& facts, Instant as_of) {
      for (Fact& stored : facts.all<Fact>()) {
        if (!keys.contains(key_of_fact(model::FactFields(stored)))) {
          retire_fact(facts, std::move(stored), as_of);
        }
      }
    });
  }
}

// Sets the cluster's release, such as 22.05, unless the same one is known more exactly.
void give_release(RecordSink& sink, std::string_view cluster, std::string release);

// What this sync found. It replaces the last sync's value, even if a wrong clock dated that one later.
void give_sync_property(RecordSink& sink, std::string_view cluster, std::string_view key, std::string value);

// When the cluster was last followed live, or 0. Each sync ends by setting it.
Instant last_followed(const model::Facts& facts);
void give_followed(RecordSink& sink, std::string_view cluster);

} // namespace tresor::sources
