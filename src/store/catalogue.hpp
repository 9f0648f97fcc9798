// The list of what a store holds. Publishing a new one is the commit.
#pragma once

#include "store/cluster.hpp"
#include "store/segment.hpp"
#include "store/sqlite.hpp"

#include <deque>
#include <map>
#include <span>

namespace tresor {

class FactTables;

// What identifies the content of a data file.
struct FileRecord {
  std::string name;
  int64_t bytes = 0;
  int64_t modified = 0; // In nanoseconds.
  uint64_t checksum = 0;
};

// Syncs a finished file of the data folder and describes it.
FileRecord seal_file(const Path& path);

class Catalogue {
public:
  // 1: the first format.
  static constexpr int64_t k_format_version = 1;

  enum class Access { read, write };

  // For writing, the caller holds the writer's lock, and a store without a catalogue starts empty.
  Catalogue(Path store, Access access);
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

  // The files that are in use.
  std::vector<FileRecord> files() const;
  std::optional<std::string> find_file(const std::string& prefix) const;
  int64_t file_size(const std::string& name) const;

  // The path of a data file. Throws an Error that names it if it is missing or not as it was written. Its bytes are
  // checked only if `thoroughly`, or if its time of modification has changed.
  Path checked_path(const std::string& name, bool thoroughly = false) const;

  // The same for a file that the store can do without: nothing in place of the Error.
  std::optional<Path> sound_path(const std::string& name, bool thoroughly = false) const;

  // Gives the cluster an id if it has none.
  void put(Cluster& cluster);

  // Its facts go to the other cluster, where that has none of the same key. It must have no segments.
  void dissolve(const Cluster& cluster, const Cluster& heir);

  // A name that no file has had.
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

  Path m_store;
  Sqlite m_database;
  int64_t m_generation = 0;
  int64_t m_stems_given = 0;
  std::vector<Cluster> m_clusters;
  mutable std::map<int64_t, std::unique_ptr<FactTables>> m_facts;
};

} // namespace tresor
