#include "store/journal/journal.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/catalogue/layout.hpp"
#include "store/journal/statements.hpp"

namespace tresor::store {
namespace {

// Closing a year of a large cluster holds the lock for this long at most.
constexpr int64_t k_journal_lock_timeout_seconds = 300;

constexpr const char* k_journal_schema = R"(
CREATE TABLE entries (number INTEGER PRIMARY KEY, time INTEGER NOT NULL, who TEXT NOT NULL, command TEXT NOT NULL,
  reason TEXT NOT NULL, id TEXT UNIQUE, arguments TEXT NOT NULL);
CREATE TABLE lines (number INTEGER PRIMARY KEY, entry INTEGER NOT NULL REFERENCES entries, action TEXT NOT NULL,
  project TEXT, resource TEXT, amount INTEGER, starts INTEGER, ends INTEGER, grant_number INTEGER, cluster TEXT,
  account TEXT, qos TEXT, partition TEXT, node_class TEXT, gpu_type TEXT, unit TEXT, job TEXT, job_id INTEGER);
CREATE TABLE sheets (project TEXT, resource TEXT, starts INTEGER, entry INTEGER NOT NULL REFERENCES entries,
  summary TEXT NOT NULL, jobs_zstd BLOB NOT NULL, PRIMARY KEY (project, resource, starts));
)";

// Journals of format 1 lack this table until their next entry.
constexpr const char* k_details_schema = R"(
CREATE TABLE IF NOT EXISTS details (entry INTEGER NOT NULL REFERENCES entries, line INTEGER NOT NULL,
  name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (entry, line, name)) WITHOUT ROWID;
)";

constexpr std::string_view k_select_entries =
    "SELECT number, time, who, command, reason, id, arguments FROM entries ORDER BY number";
constexpr std::string_view k_select_lines =
    "SELECT entry, action, project, resource, amount, starts, ends, grant_number, cluster, account, qos, partition, "
    "node_class, gpu_type, unit, job, job_id FROM lines ORDER BY number";
constexpr std::string_view k_select_details = "SELECT entry, line, name, value FROM details";
constexpr std::string_view k_insert_entry = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, nullif(?, ''), ?)";
constexpr std::string_view k_insert_line =
    "INSERT INTO lines VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
constexpr std::string_view k_insert_detail = "INSERT INTO details VALUES (?, ?, ?, ?)";

// Written after each entry, so that a journal that was deleted or set back is not taken for the whole truth.
Path count_file(const Path& store) {
  return store / "bank.count";
}

void read_details(const Sqlite& database, const std::string& name, std::vector<JournalEntry>& entries) {
  if (!database.has_table("details")) {
    return;
  }
  database.run(k_select_details, {}, [&](const Sqlite::Cells& row) {
    const int64_t entry = row.number(0);
    const int64_t line = row.number(1);
    if (entry < 1 || entry > std::ssize(entries) || line < 0 || line >= std::ssize(entries[entry - 1].lines)) {
      throw Error("{} is damaged: a line of entry {} is missing", name, entry);
    }
    entries[entry - 1].lines[line].details.emplace(row.text(2), row.text(3));
  });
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
  read_details(database, name, entries);
  return entries;
}

} // namespace

int64_t posted_entry_count(const Path& store) {
  const Path path = count_file(store);
  return std::filesystem::exists(path) ? parse_int(trim(read_file(path))).value_or(1) : 0;
}

Journal::Journal(const Path& store) {
  // The count is read first because it is written last.
  const int64_t least = posted_entry_count(store);
  const Path path = layout::journal(store);
  const std::string name = printable(path.string());
  if (std::filesystem::exists(path)) {
    m_database = Sqlite::open_published(path);
    m_entries = read_entries(*m_database, name);
    check_appendix_size(*m_database);
  }
  if (std::ssize(m_entries) < least) {
    throw Error("the bank's journal {} {}, but had reached entry {}. Restore it from a backup; to go on without the "
                "lost entries, delete {}",
                name, m_database ? fmt::format("ends at entry {}", m_entries.size()) : "is missing", least,
                printable(count_file(store).string()));
  }
}

std::vector<StoredStatement> Journal::statements() const {
  return m_database ? read_statements(*m_database) : std::vector<StoredStatement>();
}

std::vector<StoredStatement> Journal::statements_of(std::string_view project) const {
  return m_database ? read_statements(*m_database, project) : std::vector<StoredStatement>();
}

std::string Journal::jobs_of(const StoredStatement& stored) const {
  return read_statement_jobs(*m_database, stored);
}

JournalWriter::JournalWriter(const Path& store, std::string_view purpose)
    : m_lock(layout::journal(store), layout::journal_lock(store), purpose, k_journal_lock_timeout_seconds) {}

Sqlite JournalWriter::draft_with(const JournalEntry& entry) const {
  Sqlite draft = Sqlite::open_draft(m_lock);
  if (draft.version() == 0) {
    draft.run_script(k_journal_schema);
  }
  draft.run_script(k_details_schema);
  draft.run(k_insert_entry,
            {entry.number, entry.time, entry.who, entry.command, entry.reason, entry.id, entry.arguments});
  for (int64_t index = 0; index < std::ssize(entry.lines); ++index) {
    const JournalLine& line = entry.lines[index];
    draft.run(k_insert_line, {entry.number, line.action, line.project, line.resource, line.amount, line.from, line.to,
                              line.grant, line.cluster, line.account, line.qos, line.partition, line.node_class,
                              line.gpu_type, line.unit, line.job, line.job_id});
    for (const auto& [name, value] : line.details) {
      draft.run(k_insert_detail, {entry.number, index, name, value});
    }
  }
  return draft;
}

void JournalWriter::append(const JournalEntry& entry, std::span<const StoredStatement> statements) {
  const Sqlite draft = draft_with(entry);
  StatementWriter writer(draft);
  writer.keep_all();
  for (const StoredStatement& stored : statements) {
    writer.add(stored, entry.number);
  }
  publish(draft, writer.take_appendix(), entry.number);
}

void JournalWriter::append_rewriting(const JournalEntry& entry,
                                     const std::function<void(const Sqlite&)>& rewrite_entries,
                                     const std::function<void(StoredStatement&)>& rewrite_statement) {
  const Sqlite draft = draft_with(entry);
  rewrite_entries(draft);
  StatementWriter writer(draft);
  writer.rewrite_all(rewrite_statement);
  publish(draft, writer.take_appendix(), entry.number);
}

void JournalWriter::publish(const Sqlite& draft, std::string appendix, int64_t entries) {
  draft.publish(m_lock, std::move(appendix));
  try {
    m_lock.replace(count_file(m_lock.store()), fmt::format("{}\n", entries));
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the entry is posted, and the count may lag behind.
  }
}

} // namespace tresor::store
