// The list of what a store holds. Publishing a new one is the commit.
#pragma once

#include "model/erasure.hpp"
#include "store/catalogue/data_file.hpp"
#include "store/cluster.hpp"
#include "store/db/sqlite.hpp"
#include "store/segments/segment.hpp"

#include <deque>
#include <map>
#include <span>

namespace tresor::store {

class CheckedFile;
class FactTables;

class Catalogue {
public:
  // Opens the published catalogue, in any format.
  explicit Catalogue(const Path& store);

  // Opens a draft in the current format. A store without a catalogue starts empty.
  explicit Catalogue(WriterLock& lock);

  // Reads a copy of a draft.
  Catalogue(Path store, Sqlite copy);
  ~Catalogue();

  // Whether the store has a catalogue. Throws Error if it has data files and none.
  static bool exists(const Path& store);

  const Path& store() const { return m_store; }
  const Sqlite& database() const { return m_database; }

  // The number of commits so far.
  int64_t generation() const { return m_generation; }

  // Sorted by name.
  const std::vector<Cluster>& clusters() const { return m_clusters; }
  model::WritableFacts& facts(int64_t cluster) const;
  std::vector<Segment> segments(int64_t cluster) const;

  // The last import or sync that was not undone.
  std::optional<ImportRecord> last_import() const;

  const model::Erasures& erasures() const;
  void add_erased_names(std::span<const model::ErasedName> names);

  // The files that are in use, without their block checksums.
  std::vector<FileRecord> files() const;
  std::optional<std::string> find_file(const std::string& prefix) const;
  int64_t file_size(const std::string& name) const;

  // These throw DamagedFile if the data file is missing or not as it was written.

  // Checks the file's size only.
  void check_present(const std::string& name) const;

  // DuckDB's reads of the file are checked too, for as long as this catalogue lives.
  std::shared_ptr<CheckedFile> checked_file(const std::string& name) const;

  // Reads and checks the whole file. The bytes are known to be right only once this has returned.
  FileRecord read_whole(const std::string& name, const OnBytes& on_bytes = nullptr) const;

  // Like read_whole(), but returns false in place of throwing. For files that the store can do without.
  bool is_intact(const std::string& name, const OnBytes& on_bytes = nullptr) const;

  // Gives the cluster an id if it has none.
  void put(Cluster& cluster);

  // Removes a cluster that has no segments, and merges its facts into those of the other.
  void dissolve(const Cluster& cluster, const Cluster& heir);

  // Removes a cluster with its facts. Its files must have been retired.
  void remove(const Cluster& cluster);

  // Takes the content of an earlier catalogue, whose files must still exist, and retires all others.
  void return_to(Sqlite earlier);

  DataFolder data_folder() const;

  // A name that no file has had, and that no other writer can choose.
  std::string new_file_stem();
  void add_file(const FileRecord& file);

  // The file is deleted once no reader can need it.
  void retire_file(const std::string& name);
  void add(const Segment& segment);
  void retire(const Segment& segment);

  // After publish(), the retired files are deleted even if a reader needs them.
  void disown_retired_files();
  void publish();

  // Deletes the files of the data folder that this catalogue does not list, and retired ones that no reader needs.
  void delete_unused_files();

private:
  void load_clusters();
  FileRecord record_of(const std::string& name) const;
  std::vector<uint32_t> block_checksums_of(const std::string& name) const;
  void add_block_checksums(const FileRecord& file);
  void add_missing_block_checksums();
  void assert_invariants() const;

  Path m_store;
  WriterLock* m_lock = nullptr; // Null for a reader.
  Sqlite m_database;
  int64_t m_generation = 0;
  int64_t m_stems_given = 0;
  std::vector<Cluster> m_clusters;
  mutable std::map<int64_t, std::unique_ptr<FactTables>> m_facts;
  mutable std::optional<model::Erasures> m_erasures;
  mutable std::map<std::string, std::shared_ptr<CheckedFile>> m_checked_files;
};

} // namespace tresor::store
