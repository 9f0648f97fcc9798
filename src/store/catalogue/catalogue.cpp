#include "store/catalogue/catalogue.hpp"

#include "base/error.hpp"
#include "base/invariant.hpp"
#include "base/text.hpp"
#include "store/catalogue/fact_tables.hpp"
#include "store/catalogue/import_log.hpp"
#include "store/catalogue/layout.hpp"
#include "store/catalogue/reader_mark.hpp"
#include "store/catalogue/writer_lock.hpp"
#include "store/db/checked_reads.hpp"

#include <bit>
#include <set>

#include <sys/stat.h>

namespace tresor::store {
namespace {

namespace fs = std::filesystem;

// How long a replaced file is kept where readers' marks may not be visible.
constexpr int64_t k_retention_seconds = 6 * k_hour;

// Format 1. A new catalogue is migrated like an old one, so that both end up the same.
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

constexpr auto k_migration_to_format_2 = R"(
ALTER TABLE files DROP COLUMN modified;
ALTER TABLE files ADD COLUMN retired_at INTEGER;
CREATE TABLE block_checksums (name TEXT PRIMARY KEY, checksums BLOB NOT NULL);
PRAGMA user_version = 2;
)";

FileRecord file_from(const Sqlite::Cells& row) {
  return {.name = row.text(0), .bytes = row.number(1), .checksum = static_cast<uint64_t>(row.number(2))};
}

Sqlite open_published_catalogue(const Path& store) {
  Catalogue::exists(store);
  return Sqlite::open_published(layout::catalogue(store));
}

Sqlite open_draft_catalogue(const WriterLock& lock) {
  Catalogue::exists(lock.store());
  Sqlite database = Sqlite::open_draft(lock);
  if (database.version() == 0) {
    database.run_script(k_catalogue_schema);
  }
  if (database.version() < 2) {
    database.run_script(k_migration_to_format_2);
  }
  prepare_import_log(database);
  return database;
}

int64_t generation_of(const Sqlite& database) {
  return database.number("SELECT number FROM generation").value();
}

struct stat status_of(const Path& store, const FileRecord& file, int64_t generation) {
  const Path path = fs::absolute(layout::data(store) / file.name);
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) {
    if (status.st_size != file.bytes) {
      throw DamagedFile(path, "damaged");
    }
    return status;
  }
  if (errno != ENOENT) {
    throw_file_error("read", path);
  }
  if (generation_of(open_published_catalogue(store)) > generation) {
    throw Error("{} is gone, and the store has changed since this command began; run it again",
                printable(path.string()));
  }
  throw DamagedFile(path, "missing");
}

} // namespace

Catalogue::Catalogue(const Path& store) : Catalogue(store, open_published_catalogue(store)) {}

Catalogue::Catalogue(Path store, Sqlite copy)
    : m_store(std::move(store)), m_database(std::move(copy)), m_generation(generation_of(m_database)) {
  load_clusters();
}

Catalogue::Catalogue(WriterLock& lock)
    : m_store(lock.store()), m_lock(&lock), m_database(open_draft_catalogue(lock)),
      m_generation(generation_of(m_database)) {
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
    if (fs::exists(layout::catalogue(store), problem)) {
      return true; // The first import has published it just now.
    }
    throw Error("{} is missing, though the store has data; restore the store from a backup",
                printable(layout::catalogue(store).string()));
  }
  return false;
}

void Catalogue::load_clusters() {
  m_clusters.clear();
  m_database.run("SELECT * FROM clusters ORDER BY name", {}, [&](const Sqlite::Cells& row) {
    m_clusters.push_back({.id = row.number(0),
                          .name = row.text(1),
                          .zone_name = row.text(2),
                          .name_is_provisional = row.number(3) != 0,
                          .zone_is_assumed = row.number(4) != 0,
                          .as_of = row.number(5),
                          .last_sync = row.number(6)});
  });
}

model::WritableFacts& Catalogue::facts(int64_t cluster) const {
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
                     .bucket = {static_cast<SegmentKind>(row.number(2)), row.number(3)},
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
  const std::vector<LoggedImport> log = logged_imports(m_database);
  const auto last = std::ranges::find_last_if(
      log, [](const LoggedImport& import) { return import.undone == 0 && import.author.command != Author::k_forget; });
  return last.empty() ? std::nullopt : std::optional(last.front().record);
}

const model::Erasures& Catalogue::erasures() const {
  if (!m_erasures) {
    m_erasures.emplace(facts(0).all<model::ErasedName>());
  }
  return *m_erasures;
}

void Catalogue::add_erased_names(std::span<const model::ErasedName> names) {
  for (const model::ErasedName& name : names) {
    facts(0).put(name, *name.until);
  }
  m_erasures.reset();
}

std::vector<FileRecord> Catalogue::files() const {
  std::vector<FileRecord> found;
  m_database.run("SELECT name, bytes, checksum FROM files WHERE retired_in IS NULL", {},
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

FileRecord Catalogue::record_of(const std::string& name) const {
  FileRecord record;
  m_database.run("SELECT name, bytes, checksum FROM files WHERE name = ?", {name},
                 [&](const Sqlite::Cells& row) { record = file_from(row); });
  assert_invariant(record.name == name, "only files that the catalogue lists are read");
  return record;
}

// Returns none for a file of format 1 that no writer has read since.
std::vector<uint32_t> Catalogue::block_checksums_of(const std::string& name) const {
  std::vector<uint32_t> checksums;
  if (m_database.version() >= 2) {
    m_database.run("SELECT checksums FROM block_checksums WHERE name = ?", {name}, [&](const Sqlite::Cells& row) {
      const std::string bytes = row.text(0);
      checksums.resize(bytes.size() / sizeof(uint32_t));
      bytes.copy(reinterpret_cast<char*>(checksums.data()), checksums.size() * sizeof(uint32_t));
    });
  }
  return checksums;
}

void Catalogue::check_present(const std::string& name) const {
  status_of(m_store, record_of(name), m_generation);
}

std::shared_ptr<CheckedFile> Catalogue::checked_file(const std::string& name) const {
  const Path path = fs::absolute(layout::data(m_store) / name);
  FileRecord record = record_of(name);
  const struct stat status = status_of(m_store, record, m_generation);
  std::shared_ptr<CheckedFile>& checked = m_checked_files[name];
  record.block_checksums = checked ? checked->record().block_checksums : block_checksums_of(name);
  if (record.block_checksums.empty()) {
    record = read_whole(name);
  }
  // The file is registered on each call, since the file may have been replaced by a copy.
  return checked = CheckedFile::watch(path, status, std::move(record));
}

FileRecord Catalogue::read_whole(const std::string& name, const OnBytes& on_bytes) const {
  check_present(name);
  const Path path = fs::absolute(layout::data(m_store) / name);
  FileRecord found = digest_file(path, on_bytes);
  if (found.checksum != record_of(name).checksum) {
    throw DamagedFile(path, "damaged");
  }
  return found;
}

bool Catalogue::is_intact(const std::string& name, const OnBytes& on_bytes) const try {
  read_whole(name, on_bytes);
  return true;
} catch (const Error&) {
  return false;
}

void Catalogue::put(Cluster& cluster) {
  m_database.run("INSERT OR REPLACE INTO clusters VALUES (?, ?, ?, ?, ?, ?, ?)",
                 {cluster.id == 0 ? Int() : cluster.id, cluster.name, cluster.zone_name, cluster.name_is_provisional,
                  cluster.zone_is_assumed, cluster.as_of, cluster.last_sync});
  cluster.id = m_database.number("SELECT id FROM clusters WHERE name = ?", {cluster.name}).value();
  load_clusters();
}

void Catalogue::dissolve(const Cluster& cluster, const Cluster& heir) {
  FactTables::copy_to_cluster(m_database, cluster.id, heir.id);
  remove(cluster);
}

void Catalogue::remove(const Cluster& cluster) {
  FactTables::remove_cluster(m_database, cluster.id);
  m_database.run("DELETE FROM clusters WHERE id = ?", {cluster.id});
  load_clusters();
}

void Catalogue::return_to(Sqlite earlier) {
  earlier.run("DELETE FROM files WHERE retired_in IS NOT NULL");
  m_database.run("SELECT name, bytes, checksum, retired_in, retired_at FROM files", {}, [&](const Sqlite::Cells& row) {
    earlier.run("INSERT OR IGNORE INTO files (name, bytes, checksum, retired_in, retired_at) VALUES (?, ?, ?, ?, ?)",
                {row.text(0), row.number(1), row.number(2), row.maybe_number(3).value_or(m_generation + 1),
                 row.maybe_number(4).value_or(now())});
  });
  m_facts.clear();
  m_erasures.reset();
  m_database = std::move(earlier);
  load_clusters();
}

DataFolder Catalogue::data_folder() const {
  return {.path = layout::data(m_store), .file_permissions = m_lock->permissions().files};
}

std::string Catalogue::new_file_stem() {
  return fmt::format("{:06}-{:04}-{}", m_generation + 1, ++m_stems_given, m_lock->id());
}

void Catalogue::add_file(const FileRecord& file) {
  m_database.run("INSERT INTO files (name, bytes, checksum) VALUES (?, ?, ?)",
                 {file.name, file.bytes, static_cast<int64_t>(file.checksum)});
  add_block_checksums(file);
}

void Catalogue::add_block_checksums(const FileRecord& file) {
  static_assert(std::endian::native == std::endian::little, "the checksums are stored as little-endian numbers");
  const std::string_view bytes(reinterpret_cast<const char*>(file.block_checksums.data()),
                               file.block_checksums.size() * sizeof(uint32_t));
  m_database.run("INSERT INTO block_checksums VALUES (?, CAST(? AS BLOB))", {file.name, bytes});
}

void Catalogue::add_missing_block_checksums() {
  std::vector<std::string> names;
  m_database.run("SELECT name FROM files WHERE retired_in IS NULL EXCEPT SELECT name FROM block_checksums", {},
                 [&](const Sqlite::Cells& row) { names.push_back(row.text(0)); });
  for (const std::string& name : names) {
    try {
      add_block_checksums(read_whole(name));
    } catch (const DamagedFile&) { // NOLINT(bugprone-empty-catch): readers go on checking all of it, and refuse it.
    }
  }
}

void Catalogue::retire_file(const std::string& name) {
  const bool was_published = !name.contains(m_lock->id());
  m_database.run("UPDATE files SET retired_in = ?, retired_at = ? WHERE name = ?",
                 {m_generation + 1, was_published ? now() : 0, name});
}

void Catalogue::add(const Segment& segment) {
  m_database.run("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {segment.name,
                  segment.cluster,
                  static_cast<int64_t>(segment.bucket.kind),
                  segment.bucket.month,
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

void Catalogue::disown_retired_files() {
  m_database.run("DELETE FROM files WHERE retired_in IS NOT NULL");
}

void Catalogue::assert_invariants() const {
  const auto assert_none = [&](std::string_view violations, std::string_view invariant) {
    assert_invariant(m_database.number(fmt::format("SELECT count(*) FROM ({})", violations)) == 0, invariant);
  };
  constexpr std::string_view k_needed = "SELECT name || '-jobs.parquet' AS name FROM segments UNION ALL "
                                        "SELECT name || '-steps.parquet' FROM segments WHERE steps > 0";
  constexpr std::string_view k_listed = "SELECT name FROM files WHERE retired_in IS NULL AND "
                                        "(name GLOB '*-jobs.parquet' OR name GLOB '*-steps.parquet')";
  assert_none(fmt::format("{} EXCEPT {}", k_needed, k_listed), "the files of each segment are listed");
  assert_none(fmt::format("{} EXCEPT SELECT name FROM ({})", k_listed, k_needed),
              "each file of jobs or steps belongs to a segment");
  assert_none("SELECT 1 FROM segments WHERE cluster NOT IN (SELECT id FROM clusters)", "each segment has a cluster");
  assert_none("SELECT 1 FROM segments WHERE jobs < 1 OR undated_jobs NOT BETWEEN 0 AND jobs",
              "each segment has jobs, and no more undated ones than that");
  assert_none(fmt::format("SELECT 1 FROM files JOIN block_checksums USING (name) "
                          "WHERE length(checksums) <> {0} * ((bytes + {1} - 1) / {1})",
                          sizeof(uint32_t), k_checksum_block_size),
              "each block of a file has one checksum");
}

void Catalogue::publish() {
  assert_invariant(m_lock != nullptr, "only a writer publishes");
  for (const FileRecord& file : files()) {
    if (Segment::is_summary(file.name) && fs::exists(layout::data(m_store) / file.name) && !is_intact(file.name)) {
      retire_file(file.name);
    }
  }
  add_missing_block_checksums();
  m_database.run("DELETE FROM block_checksums WHERE name NOT IN (SELECT name FROM files WHERE retired_in IS NULL)");
  m_database.run("UPDATE generation SET number = ?", {m_generation + 1});
  assert_invariants();
  m_database.publish(*m_lock);
  ++m_generation;
}

void Catalogue::delete_unused_files() {
  m_database.run("UPDATE files SET retired_at = ? WHERE retired_in IS NOT NULL AND retired_at IS NULL", {now()});
  const int64_t oldest_read = ReaderMark::oldest_generation(m_store, m_generation);
  const Instant retired_by = ReaderMark::are_all_visible(m_store) ? k_max_time : now() - k_retention_seconds;
  m_database.run("DELETE FROM files WHERE retired_in <= ? AND retired_at <= ? AND name NOT IN undo_files",
                 {oldest_read, retired_by});
  std::set<std::string> listed;
  m_database.run("SELECT name FROM files", {}, [&](const Sqlite::Cells& row) { listed.insert(row.text(0)); });
  std::vector<Path> unused;
  std::error_code ignored; // What cannot be deleted now is tried again by the next writer.
  for (const fs::directory_entry& entry : fs::directory_iterator(layout::data(m_store), ignored)) {
    if (!listed.contains(entry.path().filename())) {
      unused.push_back(entry.path());
    }
  }
  // If the lock is still ours, none of these belongs to a later writer, and earlier ones can no longer commit.
  m_lock->confirm();
  for (const Path& path : unused) {
    fs::remove(path, ignored);
  }
}

} // namespace tresor::store
