// Works out which time the sources of one import cover, and records it.
#pragma once

#include "model/coverage_evidence.hpp"
#include "sources/following.hpp"
#include "sources/sink.hpp"
#include "store/transaction.hpp"

namespace tresor::ingest {

// FROM..TO, where an empty FROM is the cluster's start; or a period such as 2025-03. Throws CallError.
Window parse_covered_span(std::string_view text, const Zone& zone);

// Stores the inferred coverage of each cluster that has none recorded. Call it before the transaction changes anything.
void keep_inferred_coverage(const Path& store, store::Transaction& transaction);

class ImportCoverage {
public:
  // One cluster of the import.
  struct Target {
    std::vector<std::string> names; // As the sources call it, in lower case; "" where they name none.
    const Zone& zone;               // In which its files were read.
    model::WritableFacts& facts;
  };

  // `covers` is the value of --covers.
  ImportCoverage(std::optional<std::string> covers, bool has_stated_as_of);
  ~ImportCoverage();

  // A sink that notes what passes on its way to the source. Sources are numbered in the order of these calls.
  sources::RecordSink& observe(sources::RecordSink& source, std::string name);

  // For a sink from observe() that was given a sync's records.
  void set_sync_result(const sources::RecordSink& observer, sources::SyncResult result);
  const sources::SyncResult* sync_result(size_t source) const;

  // Call it once all has been read. `as_of` has the time of each source. Adds to `notes`.
  void record(const Target& target, std::span<const Instant> as_of, std::vector<std::string>& notes);

private:
  class Observer;

  Instant end_of_export(const Observer& observer, const Target& target, Instant as_of);

  std::optional<std::string> m_covers;
  bool m_has_stated_as_of;
  Instant m_clock;
  std::vector<std::unique_ptr<Observer>> m_observers;
};

} // namespace tresor::ingest
