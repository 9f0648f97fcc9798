// The journal of what people type in: the one part of a store that cannot be imported again. Entries are only ever
// added, and only erasing a person changes them. What they mean is in bank/ledger/lines.hpp and org/.
#pragma once

#include "base/file.hpp"
#include "base/time.hpp"
#include "store/catalogue/writer_lock.hpp"
#include "store/db/sqlite.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tresor::store {

// One effect of an entry. Its action decides which other members it uses.
struct JournalLine {
  std::string action;
  std::string project;
  std::string resource;
  int64_t amount = 0;
  Instant from = 0;
  Instant to = 0;
  int64_t grant = 0;
  std::string cluster;
  std::string account;
  std::string qos;
  std::string partition;
  std::string node_class;
  std::string gpu_type;
  std::string unit;
  std::string job;
  int64_t job_id = 0;
  std::map<std::string, std::string> details; // By name, what the members above have no place for.
};

// What one command did. It is kept whole or not at all.
struct JournalEntry {
  int64_t number = 0; // From 1, without gaps.
  Instant time = 0;
  std::string who;
  std::string command;
  std::string reason;
  std::string id;        // The caller's, so that a retry posts once; or "".
  std::string arguments; // Tell a retry from another use of the same id.
  std::vector<JournalLine> lines;
};

// The frozen statement of one resource of one project, for the closed period that starts at `from`.
struct StoredStatement {
  std::string project;
  std::string resource;
  Instant from = 0;
  std::string summary;
  std::string jobs;
};

// The journal as it was last published. It takes no lock and needs read permission only.
class Journal {
public:
  // A store that never had a journal has no entries. One that is lost, damaged or too new is an Error.
  explicit Journal(const Path& store);

  const std::vector<JournalEntry>& entries() const { return m_entries; }

  // All sheets without their jobs, by project, resource and time.
  std::vector<StoredStatement> statements() const;
  std::vector<StoredStatement> statements_of(std::string_view project) const;
  std::string jobs_of(const StoredStatement& stored) const;

private:
  std::optional<Sqlite> m_database;
  std::vector<JournalEntry> m_entries;
};

// Without reading the journal, so it may be one behind after a crash.
int64_t posted_entry_count(const Path& store);

// Keeps other writers of the journal out for as long as it lives. Imports use another lock.
class JournalWriter {
public:
  JournalWriter(const Path& store, std::string_view purpose);

  // Once this returns, the entry survives a power cut. If it throws, the entry is not posted.
  void append(const JournalEntry& entry, std::span<const StoredStatement> statements);

  // The same, while the entries so far are rewritten. Nothing of their old text stays in the file.
  void append_rewriting(const JournalEntry& entry, const std::function<void(const Sqlite& draft)>& rewrite_entries,
                        const std::function<void(StoredStatement& stored)>& rewrite_statement);

private:
  Sqlite draft_with(const JournalEntry& entry) const;
  void publish(const Sqlite& draft, std::string appendix, int64_t entries);

  WriterLock m_lock;
};

} // namespace tresor::store
