// The statements in the journal's file. Their jobs are nearly all of it, and few commands need them. So they follow the
// database as its appendix, compressed, and each with a checksum of its own.
#pragma once

#include "store/journal/journal.hpp"

namespace tresor::store {

// Without their jobs, by project, resource and time.
std::vector<StoredStatement> read_statements(const Sqlite& journal);
std::vector<StoredStatement> read_statements(const Sqlite& journal, std::string_view project);

// These throw Error if the file is damaged.
std::string read_statement_jobs(const Sqlite& journal, const StoredStatement& stored);
void check_appendix_size(const Sqlite& journal);

// Makes the appendix of a draft. Start with one of keep_all() and rewrite_all().
class StatementWriter {
public:
  explicit StatementWriter(const Sqlite& draft) : m_draft(draft) {}

  void keep_all();

  // Nothing of the draft's deleted or replaced text stays in its file.
  void rewrite_all(const std::function<void(StoredStatement& stored)>& rewrite);

  void add(const StoredStatement& stored, int64_t entry);
  std::string take_appendix() { return std::move(m_appendix); }

private:
  void append_jobs(const StoredStatement& stored);

  const Sqlite& m_draft;
  std::string m_appendix;
};

} // namespace tresor::store
