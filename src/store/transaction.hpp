#pragma once

#include "base/file.hpp"
#include "model/deriver.hpp"
#include "model/fact.hpp"
#include "model/summariser.hpp"
#include "store/catalogue/writer_lock.hpp"
#include "store/cluster.hpp"
#include "store/write/staging.hpp"

#include <memory>

namespace tresor::store {

class Catalogue;

// The one writer. Readers see none of its changes until commit(), and all of them after.
class Transaction {
public:
  // Staged rows, with the as-of time of each source.
  struct Rows {
    Staging& staging;
    std::vector<size_t> groups;
    std::span<const Instant> as_of;
    bool is_sync = false;
  };

  // Makes the store if there is none, and waits for its lock. `purpose` is what a second writer is told.
  Transaction(const Path& store, std::string_view purpose);
  ~Transaction();

  const Path& scratch_directory() const { return m_lock.scratch_directory(); }
  const std::vector<Cluster>& clusters() const;

  // Gives the cluster an id if it has none.
  void put(Cluster& cluster);
  model::WritableFacts& facts(int64_t cluster);
  bool has_jobs(const Cluster& cluster) const;

  // Whether one of the rows is an attempt that the cluster already has.
  bool holds_any(const Cluster& cluster, const Rows& rows) const;

  // Stages the cluster's jobs in the group, gives its facts to the heir and removes it.
  void dissolve(const Cluster& cluster, const Cluster& heir, Staging& staging, size_t group);

  // Merges the rows into the cluster, and derives again whatever its facts have outdated. Once for each cluster.
  void merge(const Cluster& cluster, const Rows& rows, model::Deriver& deriver, MergeCounts& counts,
             const std::function<void(int64_t rows_done)>& on_progress);

  // After merge().
  void summarise(const Cluster& cluster, const model::Summariser& summariser);

  // Moves a file from the scratch directory into the store.
  void keep_file(File written, const Path& from, const Path& to) const;

  // If this throws, the store is as it was.
  void commit(const ImportRecord& record);

  // For the rest of the store's own code. Call it before writing a file into the data folder.
  Catalogue& catalogue_for_files();

private:
  Path m_store;
  WriterLock m_lock;
  std::unique_ptr<Catalogue> m_catalogue;
};

} // namespace tresor::store
