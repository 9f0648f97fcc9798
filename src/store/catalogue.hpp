// The list of what a store holds. Publishing a new one is the commit.
#pragma once

#include "store/cluster.hpp"
#include "store/data_file.hpp"
#include "store/segment.hpp"
#include "store/sqlite.hpp"

#include <deque>
#include <map>
#include <span>

namespace tresor {

class CheckedFile;
class FactTables;

class Catalogue {
public:
  // As it is published, in whichever format.
  explicit Catalogue(Path store);

  // A draft in the current format. A store without a catalogue starts empty.
  explicit Catalogue(WriterLock& lock);
  ~Catalogue();

  // Whether the store has a catalogue. Throws Error if it has data files and none.
  static bool exists(const Path& store);

  const Path& store() const { return m_store; }
  const Sqlite& database() const { return m_database; }

  // Counts commits.
  int64_t generation() const { return m_generation; }

  // By name.
  const std::vector<Cluster>& clusters() const { return m_clusters; }
  WritableFacts& facts(int64_t cluster) const;
  std::vector<Segment> segments(int64_t cluster) const;
  std::optional<ImportRecord> last_import() const;

  // The files that are in use, without their block checksums.
  std::vector<FileRecord> files() const;
  std::optional<std::string> find_file(const std::string& prefix) const;
  int64_t file_size(const std::string& name) const;

  // These throw DamagedFile if the data file is missing or not as it was written.

  // Checks its size only.
  void check_present(const std::string& name) const;

  // Its path for the query engine, whose reads of it are checked for as long as this catalogue lives.
  Path checked_path(const std::string& name) const;

  // Reads and checks all of it. The bytes are known to be right only once this has returned.
  FileRecord read_whole(const std::string& name, const OnBytes& on_bytes = nullptr) const;

  // The same for a file that the store can do without: false in place of the Error.
  bool is_intact(const std::string& name, const OnBytes& on_bytes = nullptr) const;

  // Gives the cluster an id if it has none.
  void put(Cluster& cluster);

  // Its facts go to the other cluster, where that has none of the same key. It must have no segments.
  void dissolve(const Cluster& cluster, const Cluster& heir);

  DataFolder data_folder() const;

  // A name that no file has had, and that no other writer can choose.
  std::string new_file_stem();
  void add_file(const FileRecord& file);

  // The file is deleted once no reader can need it.
  void retire_file(const std::string& name);
  void add(const Segment& segment);
  void retire(const Segment& segment);
  void record(const ImportRecord& import);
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
  mutable std::map<std::string, std::shared_ptr<CheckedFile>> m_checked_files;
};

} // namespace tresor
