#include "store/journal.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/layout.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace tresor {
namespace {

constexpr int64_t k_journal_format = 1;

// Closing a year of a large cluster holds the lock for this long at most.
constexpr int64_t k_journal_patience_seconds = 300;

constexpr const char* k_journal_schema = R"(
CREATE TABLE entries (number INTEGER PRIMARY KEY, time INTEGER NOT NULL, who TEXT NOT NULL, command TEXT NOT NULL,
  reason TEXT NOT NULL, id TEXT UNIQUE, arguments TEXT NOT NULL);
CREATE TABLE lines (number INTEGER PRIMARY KEY, entry INTEGER NOT NULL REFERENCES entries, action TEXT NOT NULL,
  project TEXT, resource TEXT, amount INTEGER, starts INTEGER, ends INTEGER, grant_number INTEGER, cluster TEXT,
  account TEXT, qos TEXT, partition TEXT, node_class TEXT, gpu_type TEXT, unit TEXT, job TEXT, job_id INTEGER);
CREATE TABLE sheets (project TEXT, resource TEXT, starts INTEGER, entry INTEGER NOT NULL REFERENCES entries,
  summary TEXT NOT NULL, jobs_zstd BLOB NOT NULL, PRIMARY KEY (project, resource, starts));
)";

constexpr std::string_view k_select_entries =
    "SELECT number, time, who, command, reason, id, arguments FROM entries ORDER BY number";
constexpr std::string_view k_select_lines =
    "SELECT entry, action, project, resource, amount, starts, ends, grant_number, cluster, account, qos, partition, "
    "node_class, gpu_type, unit, job, job_id FROM lines ORDER BY number";
constexpr std::string_view k_select_sheets =
    "SELECT project, resource, starts, summary FROM sheets ORDER BY project, resource, starts";
constexpr std::string_view k_select_sheet_jobs =
    "SELECT jobs_zstd FROM sheets WHERE project = ? AND resource = ? AND starts = ?";
constexpr std::string_view k_insert_entry = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, nullif(?, ''), ?)";
constexpr std::string_view k_insert_line =
    "INSERT INTO lines VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
constexpr std::string_view k_insert_sheet = "INSERT INTO sheets VALUES (?, ?, ?, ?, ?, CAST(? AS BLOB))";

// Written after each entry, so that a journal that was deleted or set back is not taken for the whole truth.
Path count_file(const Path& store) {
  return store / "bank.count";
}

Path created(const Path& store) {
  layout::create(store);
  return store;
}

void check_archive(archive* stream, int64_t status) {
  if (status < 0) {
    throw Error("cannot pack or unpack a closed statement: {}", archive_error_string(stream));
  }
}

// Every command reads the whole journal, and the jobs of closed periods are most of it.
std::string compress(std::string_view text) {
  std::string packed;
  if (text.empty()) {
    return packed;
  }
  const std::unique_ptr<archive, int (*)(archive*)> stream(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  const auto append = [](archive* /*stream*/, void* target, const void* bytes, size_t size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  check_archive(stream.get(), archive_write_add_filter_zstd(stream.get()));
  check_archive(stream.get(), archive_write_set_format_raw(stream.get()));
  check_archive(stream.get(), archive_write_set_bytes_per_block(stream.get(), 0));
  check_archive(stream.get(), archive_write_open(stream.get(), &packed, nullptr, append, nullptr));
  check_archive(stream.get(), archive_write_header(stream.get(), entry.get()));
  check_archive(stream.get(), archive_write_data(stream.get(), text.data(), text.size()));
  check_archive(stream.get(), archive_write_close(stream.get()));
  return packed;
}

std::string decompress(std::string_view packed) {
  std::string text;
  if (packed.empty()) {
    return text;
  }
  const std::unique_ptr<archive, int (*)(archive*)> stream(archive_read_new(), archive_read_free);
  archive_entry* entry = nullptr;
  check_archive(stream.get(), archive_read_support_filter_zstd(stream.get()));
  check_archive(stream.get(), archive_read_support_format_raw(stream.get()));
  check_archive(stream.get(), archive_read_open_memory(stream.get(), packed.data(), packed.size()));
  check_archive(stream.get(), archive_read_next_header(stream.get(), &entry));
  const void* bytes = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  int status = ARCHIVE_OK;
  while ((status = archive_read_data_block(stream.get(), &bytes, &size, &offset)) == ARCHIVE_OK) {
    text.append(static_cast<const char*>(bytes), size);
  }
  check_archive(stream.get(), status);
  return text;
}

std::vector<JournalEntry> read_entries(const Sqlite& database, const std::string& name) {
  std::vector<JournalEntry> entries;
  database.run(k_select_entries, {}, [&](const Sqlite::Cells& row) {
    entries.push_back({row.number(0), row.number(1), row.text(2), row.text(3), row.text(4), row.text(5), row.text(6)});
    if (entries.back().number != std::ssize(entries)) {
      throw Error("{} is damaged: entry {} is missing", name, entries.size());
    }
  });
  database.run(k_select_lines, {}, [&](const Sqlite::Cells& row) {
    if (row.number(0) < 1 || row.number(0) > std::ssize(entries)) {
      throw Error("{} is damaged: entry {} is missing", name, row.number(0));
    }
    entries[row.number(0) - 1].lines.push_back({row.text(1), row.text(2), row.text(3), row.number(4), row.number(5),
                                                row.number(6), row.number(7), row.text(8), row.text(9), row.text(10),
                                                row.text(11), row.text(12), row.text(13), row.text(14), row.text(15),
                                                row.number(16)});
  });
  return entries;
}

} // namespace

Journal::Journal(const Path& store) {
  // The count is read first because it is written last.
  const Path count_path = count_file(store);
  const int64_t least = std::filesystem::exists(count_path) ? parse_int(trim(read_file(count_path))).value_or(1) : 0;
  const Path path = layout::journal(store);
  const std::string name = printable(path.string());
  if (std::filesystem::exists(path)) {
    m_database = Sqlite::open_published(path, k_journal_format);
    m_entries = read_entries(*m_database, name);
  }
  if (std::ssize(m_entries) < least) {
    throw Error("the bank's journal {} {}, but had reached entry {}. Restore it from a backup; to go on without the "
                "lost entries, delete {}",
                name, m_database ? fmt::format("ends at entry {}", m_entries.size()) : "is missing", least,
                printable(count_path.string()));
  }
}

std::vector<JournalSheet> Journal::sheets() const {
  std::vector<JournalSheet> found;
  if (m_database) {
    m_database->run(k_select_sheets, {}, [&](const Sqlite::Cells& row) {
      found.push_back({row.text(0), row.text(1), row.number(2), row.text(3)});
    });
  }
  return found;
}

std::string Journal::jobs_of(const JournalSheet& sheet) const {
  std::string jobs;
  m_database->run(k_select_sheet_jobs, {sheet.project, sheet.resource, sheet.from},
                  [&](const Sqlite::Cells& row) { jobs = decompress(row.text(0)); });
  return jobs;
}

JournalWriter::JournalWriter(const Path& store, std::string_view purpose)
    : m_store(created(store)), m_lock(layout::journal_lock(store), purpose, k_journal_patience_seconds) {}

void JournalWriter::append(const JournalEntry& entry, std::span<const JournalSheet> sheets) {
  Sqlite draft = Sqlite::open_draft(layout::journal(m_store), k_journal_format);
  if (draft.version() == 0) {
    draft.run_script(k_journal_schema);
  }
  draft.run(k_insert_entry,
            {entry.number, entry.time, entry.who, entry.command, entry.reason, entry.id, entry.arguments});
  for (const JournalLine& line : entry.lines) {
    draft.run(k_insert_line, {entry.number, line.action, line.project, line.resource, line.amount, line.from, line.to,
                              line.grant, line.cluster, line.account, line.qos, line.partition, line.node_class,
                              line.gpu_type, line.unit, line.job, line.job_id});
  }
  for (const JournalSheet& sheet : sheets) {
    draft.run(k_insert_sheet,
              {sheet.project, sheet.resource, sheet.from, entry.number, sheet.summary, compress(sheet.jobs)});
  }
  draft.publish(k_journal_format);
  try {
    write_file(count_file(m_store), fmt::format("{}\n", entry.number));
  } catch (const Error& error) {
    throw Error("entry {} is posted, so do not repeat it; but {}", entry.number, error.what());
  }
}

} // namespace tresor
