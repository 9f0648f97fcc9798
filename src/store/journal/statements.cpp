#include "store/journal/statements.hpp"

#include "base/error.hpp"
#include "store/catalogue/checksum.hpp"

#include <zstd.h>

namespace tresor::store {
namespace {

// Format 1 lacks this table, and has the jobs in sheets.jobs_zstd.
constexpr std::string_view k_places_schema =
    "CREATE TABLE IF NOT EXISTS sheet_jobs (project TEXT, resource TEXT, starts INTEGER, place INTEGER NOT NULL, "
    "bytes INTEGER NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (project, resource, starts)) WITHOUT ROWID";

std::string by_statement(std::string_view sql) {
  return fmt::format("{} WHERE project = ? AND resource = ? AND starts = ?", sql);
}

[[noreturn]] void refuse_damaged_statements() {
  throw Error("the closed statements in bank.sqlite are damaged; restore the store from a backup");
}

size_t checked_zstd(size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw Error("cannot pack or unpack a closed statement: {}", ZSTD_getErrorName(result));
  }
  return result;
}

std::string compress(std::string_view text) {
  if (text.empty()) {
    return "";
  }
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(
      checked_zstd(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT)));
  return packed;
}

// As a stream, because the frames of format 1 do not state their size.
std::string decompress(std::string_view packed) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string text;
  std::string buffer(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer input{.src = packed.data(), .size = packed.size()};
  // A frame that is cut short ends this with an error, since the calls then make no progress.
  for (bool is_in_frame = false; is_in_frame || input.pos < input.size;) {
    ZSTD_outBuffer output{.dst = buffer.data(), .size = buffer.size()};
    is_in_frame = checked_zstd(ZSTD_decompressStream(context.get(), &output, &input)) != 0;
    text.append(buffer.data(), output.pos);
  }
  return text;
}

std::vector<StoredStatement> select_statements(const Sqlite& journal, std::string_view condition,
                                               const Sqlite::Parameters& parameters) {
  std::vector<StoredStatement> found;
  journal.run(fmt::format("SELECT project, resource, starts, summary FROM sheets WHERE {} ORDER BY 1, 2, 3", condition),
              parameters, [&](const Sqlite::Cells& row) {
                found.push_back(
                    {.project = row.text(0), .resource = row.text(1), .from = row.number(2), .summary = row.text(3)});
              });
  return found;
}

} // namespace

std::vector<StoredStatement> read_statements(const Sqlite& journal) {
  return select_statements(journal, "true", {});
}

std::vector<StoredStatement> read_statements(const Sqlite& journal, std::string_view project) {
  return select_statements(journal, "project = ?", {project});
}

std::string read_statement_jobs(const Sqlite& journal, const StoredStatement& stored) {
  const Sqlite::Parameters key{stored.project, stored.resource, stored.from};
  std::string packed;
  journal.run(by_statement("SELECT jobs_zstd FROM sheets"), key,
              [&](const Sqlite::Cells& row) { packed = row.text(0); });
  if (journal.has_table("sheet_jobs")) {
    journal.run(by_statement("SELECT place, bytes, checksum FROM sheet_jobs"), key, [&](const Sqlite::Cells& row) {
      packed = journal.read_appendix(row.number(0), row.number(1));
      if (checksum_of(packed) != static_cast<uint64_t>(row.number(2))) {
        refuse_damaged_statements();
      }
    });
  }
  return decompress(packed);
}

void check_appendix_size(const Sqlite& journal) {
  const Int listed = journal.has_table("sheet_jobs") ? journal.number("SELECT sum(bytes) FROM sheet_jobs") : Int();
  if (listed.value_or(0) != journal.appendix_size()) {
    refuse_damaged_statements();
  }
}

void StatementWriter::keep_all() {
  if (m_draft.has_table("sheet_jobs")) {
    m_appendix = m_draft.read_appendix(0, m_draft.appendix_size());
  } else {
    rewrite_all([](StoredStatement& /*stored*/) {});
  }
}

void StatementWriter::rewrite_all(const std::function<void(StoredStatement&)>& rewrite) {
  m_draft.run(k_places_schema);
  for (StoredStatement stored : read_statements(m_draft)) {
    stored.jobs = read_statement_jobs(m_draft, stored);
    rewrite(stored);
    m_draft.run(by_statement("UPDATE sheets SET summary = ?, jobs_zstd = x''"),
                {stored.summary, stored.project, stored.resource, stored.from});
    append_jobs(stored);
  }
  m_draft.clear_free_pages();
}

void StatementWriter::add(const StoredStatement& stored, int64_t entry) {
  m_draft.run("INSERT INTO sheets VALUES (?, ?, ?, ?, ?, x'')",
              {stored.project, stored.resource, stored.from, entry, stored.summary});
  append_jobs(stored);
}

void StatementWriter::append_jobs(const StoredStatement& stored) {
  const std::string packed = compress(stored.jobs);
  m_draft.run("INSERT OR REPLACE INTO sheet_jobs VALUES (?, ?, ?, ?, ?, ?)",
              {stored.project, stored.resource, stored.from, std::ssize(m_appendix), std::ssize(packed),
               static_cast<int64_t>(checksum_of(packed))});
  m_appendix += packed;
}

} // namespace tresor::store
