#include "store/catalogue.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/checksum.hpp"
#include "store/fact_tables.hpp"
#include "store/layout.hpp"
#include "store/reader_mark.hpp"

#include <set>

#include <sys/stat.h>

namespace tresor {
namespace {

namespace fs = std::filesystem;

constexpr int64_t k_imports_kept = 100;

constexpr auto k_catalogue_schema = R"(
CREATE TABLE generation (number INTEGER NOT NULL);
INSERT INTO generation VALUES (0);
CREATE TABLE clusters (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, zone TEXT NOT NULL,
  name_is_provisional INTEGER NOT NULL, zone_is_assumed INTEGER NOT NULL, as_of INTEGER NOT NULL,
  last_sync INTEGER NOT NULL);
CREATE TABLE files (
  name TEXT PRIMARY KEY, bytes INTEGER NOT NULL, modified INTEGER NOT NULL, checksum INTEGER NOT NULL,
  retired_in INTEGER) WITHOUT ROWID;
CREATE TABLE segments (
  name TEXT PRIMARY KEY, cluster INTEGER NOT NULL, kind INTEGER NOT NULL, month INTEGER NOT NULL,
  jobs INTEGER NOT NULL, steps INTEGER NOT NULL, undated_jobs INTEGER NOT NULL, weight INTEGER NOT NULL,
  lowest_id INTEGER NOT NULL, highest_id INTEGER NOT NULL, lowest_base_id INTEGER NOT NULL,
  highest_base_id INTEGER NOT NULL, first_submit INTEGER NOT NULL, lives_from INTEGER NOT NULL,
  lives_to INTEGER NOT NULL, runs_from INTEGER NOT NULL, runs_to INTEGER NOT NULL, fingerprint INTEGER NOT NULL,
  job_columns TEXT NOT NULL, step_columns TEXT NOT NULL);
CREATE TABLE imports (
  id INTEGER PRIMARY KEY, finished INTEGER NOT NULL, sources TEXT NOT NULL, added INTEGER NOT NULL,
  updated INTEGER NOT NULL, unchanged INTEGER NOT NULL);
)";

std::optional<FileRecord> describe(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    return std::nullopt;
  }
  return FileRecord{path.filename(), status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

FileRecord file_from(const Sqlite::Cells& row) {
  return {row.text(0), row.number(1), row.number(2), static_cast<uint64_t>(row.number(3))};
}

Sqlite open_catalogue(const Path& store, Catalogue::Access access) {
  Catalogue::exists(store);
  const auto open = access == Catalogue::Access::read ? Sqlite::open_published : Sqlite::open_draft;
  Sqlite database = open(layout::catalogue(store), Catalogue::k_format_version);
  if (database.version() == 0) {
    database.run_script(k_catalogue_schema);
  }
  return database;
}

} // namespace

FileRecord seal_file(const Path& path) {
  File file = File::open_for_reading(path);
  file.sync();
  FileRecord record = describe(path).value();
  record.checksum = checksum_of(file);
  return record;
}

Catalogue::Catalogue(Path store, Access access)
    : m_store(std::move(store)), m_database(open_catalogue(m_store, access)),
      m_generation(m_database.number("SELECT number FROM generation").value_or(0)) {
  load_clusters();
}

Catalogue::~Catalogue() = default;

bool Catalogue::exists(const Path& store) {
  std::error_code problem;
  if (fs::exists(layout::catalogue(store), problem)) {
    return true;
  }
  if (problem) {
    throw Error("cannot read the store {}: {}", printable(store.string()), problem.message());
  }
  if (fs::is_directory(layout::data(store), problem) && !fs::is_empty(layout::data(store), problem)) {
    throw Error("{} is missing, though the store has data; restore the store from a backup",
                printable(layout::catalogue(store).string()));
  }
  return false;
}

void Catalogue::load_clusters() {
  m_clusters.clear();
  m_database.run("SELECT * FROM clusters ORDER BY name", {}, [&](const Sqlite::Cells& row) {
    m_clusters.push_back({row.number(0), row.text(1), row.text(2), row.number(3) != 0, row.number(4) != 0,
                          row.number(5), row.number(6)});
  });
}

WritableFacts& Catalogue::facts(int64_t cluster) const {
  std::unique_ptr<FactTables>& tables = m_facts[cluster];
  if (!tables) {
    tables = std::make_unique<FactTables>(m_database, cluster);
  }
  return *tables;
}

std::vector<Segment> Catalogue::segments(int64_t cluster) const {
  std::vector<Segment> found;
  m_database.run("SELECT * FROM segments WHERE cluster = ?", {cluster}, [&](const Sqlite::Cells& row) {
    found.push_back({.name = row.text(0),
                     .cluster = row.number(1),
                     .shelf = {static_cast<SegmentKind>(row.number(2)), row.number(3)},
                     .jobs = row.number(4),
                     .steps = row.number(5),
                     .undated_jobs = row.number(6),
                     .weight = row.number(7),
                     .ids = {row.number(8), row.number(9)},
                     .base_ids = {row.number(10), row.number(11)},
                     .first_submit = row.number(12),
                     .lives = {row.number(13), row.number(14)},
                     .runs = {row.number(15), row.number(16)},
                     .fingerprint = static_cast<uint64_t>(row.number(17)),
                     .job_columns = row.text(18),
                     .step_columns = row.text(19)});
  });
  std::ranges::stable_sort(found, {}, &Segment::first_submit);
  return found;
}

std::optional<ImportRecord> Catalogue::last_import() const {
  std::optional<ImportRecord> last;
  m_database.run("SELECT * FROM imports ORDER BY id DESC LIMIT 1", {}, [&](const Sqlite::Cells& row) {
    last = {row.number(1), row.text(2), row.number(3), row.number(4), row.number(5)};
  });
  return last;
}

std::vector<FileRecord> Catalogue::files() const {
  std::vector<FileRecord> found;
  m_database.run("SELECT * FROM files WHERE retired_in IS NULL", {},
                 [&](const Sqlite::Cells& row) { found.push_back(file_from(row)); });
  return found;
}

std::optional<std::string> Catalogue::find_file(const std::string& prefix) const {
  std::optional<std::string> name;
  m_database.run("SELECT name FROM files WHERE name >= ?1 AND name < ?1 || '~' AND retired_in IS NULL", {prefix},
                 [&](const Sqlite::Cells& row) { name = row.text(0); });
  return name;
}

int64_t Catalogue::file_size(const std::string& name) const {
  return m_database.number("SELECT bytes FROM files WHERE name = ?", {name}).value_or(0);
}

Path Catalogue::checked_path(const std::string& name, bool thoroughly) const {
  Path path = fs::absolute(layout::data(m_store) / name);
  FileRecord written;
  m_database.run("SELECT * FROM files WHERE name = ?", {name},
                 [&](const Sqlite::Cells& row) { written = file_from(row); });
  const std::optional<FileRecord> found = describe(path);
  if (!found && errno != ENOENT) {
    File::open_for_reading(path); // Throws with the cause.
  }
  if (!found || found->bytes != written.bytes ||
      ((thoroughly || found->modified != written.modified) &&
       checksum_of(File::open_for_reading(path)) != written.checksum)) {
    throw Error("{} is {}; {}", printable(path.string()), found ? "damaged" : "missing",
                Segment::is_summary(name)
                    ? "it is only a summary, which the cluster's next import or sync makes again once the file is gone"
                    : "restore the store from a backup, or import the history into a new store and copy the files "
                      "named bank.* to it");
  }
  return path;
}

std::optional<Path> Catalogue::sound_path(const std::string& name, bool thoroughly) const try {
  return checked_path(name, thoroughly);
} catch (const Error&) {
  return std::nullopt;
}

void Catalogue::put(Cluster& cluster) {
  m_database.run("INSERT OR REPLACE INTO clusters VALUES (?, ?, ?, ?, ?, ?, ?)",
                 {cluster.id == 0 ? Int() : cluster.id, cluster.name, cluster.zone_name, cluster.name_is_provisional,
                  cluster.zone_is_assumed, cluster.as_of, cluster.last_sync});
  cluster.id = m_database.number("SELECT id FROM clusters WHERE name = ?", {cluster.name}).value();
  load_clusters();
}

void Catalogue::dissolve(const Cluster& cluster, const Cluster& heir) {
  FactTables::hand_over(m_database, cluster.id, heir.id);
  m_database.run("DELETE FROM clusters WHERE id = ?", {cluster.id});
  load_clusters();
}

std::string Catalogue::new_file_stem() {
  return fmt::format("{:06}-{:04}", m_generation + 1, ++m_stems_given);
}

void Catalogue::add_file(const FileRecord& file) {
  m_database.run("INSERT INTO files VALUES (?, ?, ?, ?, NULL)",
                 {file.name, file.bytes, file.modified, static_cast<int64_t>(file.checksum)});
}

void Catalogue::retire_file(const std::string& name) {
  m_database.run("UPDATE files SET retired_in = ? WHERE name = ?", {m_generation + 1, name});
}

void Catalogue::add(const Segment& segment) {
  m_database.run("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {segment.name,
                  segment.cluster,
                  static_cast<int64_t>(segment.shelf.kind),
                  segment.shelf.month,
                  segment.jobs,
                  segment.steps,
                  segment.undated_jobs,
                  segment.weight,
                  segment.ids.lowest,
                  segment.ids.highest,
                  segment.base_ids.lowest,
                  segment.base_ids.highest,
                  segment.first_submit,
                  segment.lives.from,
                  segment.lives.to,
                  segment.runs.from,
                  segment.runs.to,
                  static_cast<int64_t>(segment.fingerprint),
                  segment.job_columns,
                  segment.step_columns});
}

void Catalogue::retire(const Segment& segment) {
  m_database.run("DELETE FROM segments WHERE name = ?", {segment.name});
  retire_file(segment.jobs_file());
  retire_file(segment.steps_file());
  if (const auto summary = find_file(segment.summary_prefix())) {
    retire_file(*summary);
  }
}

void Catalogue::record(const ImportRecord& import) {
  m_database.run("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?, ?)",
                 {import.finished, import.sources, import.added, import.updated, import.unchanged});
  m_database.run("DELETE FROM imports WHERE id <= last_insert_rowid() - ?", {k_imports_kept});
}

void Catalogue::publish() {
  // A store that was copied has new times of modification, which would make every reader check every byte.
  for (const FileRecord& file : files()) {
    const std::optional<FileRecord> found = describe(layout::data(m_store) / file.name);
    if (!found || found->modified == file.modified) {
      continue;
    }
    if (Segment::is_summary(file.name) && !sound_path(file.name)) {
      retire_file(file.name);
    } else {
      checked_path(file.name);
      m_database.run("UPDATE files SET modified = ? WHERE name = ?", {found->modified, file.name});
    }
  }
  m_database.run("UPDATE generation SET number = ?", {m_generation + 1});
  m_database.publish(k_format_version);
  ++m_generation;
  m_stems_given = 0;
}

void Catalogue::delete_unused_files() {
  const int64_t oldest_read = ReaderMark::oldest_generation(m_store, m_generation);
  m_database.run("DELETE FROM files WHERE retired_in <= ?", {oldest_read});
  std::set<std::string> listed;
  m_database.run("SELECT name FROM files", {}, [&](const Sqlite::Cells& row) { listed.insert(row.text(0)); });
  std::error_code ignored; // What cannot be deleted now is tried again by the next writer.
  for (const fs::directory_entry& entry : fs::directory_iterator(layout::data(m_store), ignored)) {
    if (!listed.contains(entry.path().filename())) {
      fs::remove(entry.path(), ignored);
    }
  }
}

} // namespace tresor
