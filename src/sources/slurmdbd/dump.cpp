#include "sources/slurmdbd/dump.hpp"

#include "base/text.hpp"
#include "sources/slurmdbd/database.hpp"
#include "sources/slurmdbd/row_cleaner.hpp"
#include "sources/slurmdbd/spool.hpp"
#include "sources/slurmdbd/sql_statements.hpp"

#include <set>

namespace tresor::sources::slurmdbd {
namespace {

class SpooledDatabase : public Database {
public:
  explicit SpooledDatabase(Spool& spool) : m_spool(spool) {}

  // Returns the columns that the table was first given.
  const ColumnNames& define(const std::string& table, const ColumnNames& columns) {
    return m_tables.try_emplace(table, columns).first->second;
  }

  Spool::TableId id_of(const std::string& table) {
    if (!m_ids.contains(table)) {
      m_ids[table] = m_spool.new_table();
    }
    return m_ids.at(table);
  }

  const std::map<std::string, ColumnNames>& tables() const override { return m_tables; }

  std::unique_ptr<Rows> rows(const std::string& table) override {
    return m_spool.rows(id_of(table), table, m_tables.at(table));
  }

  void for_each_batch(const std::string& cluster, const OnBatch& on_batch) override {
    on_batch({*rows_if_any(cluster + "_job_table"), *rows_if_any(cluster + "_suspend_table"),
              *rows_if_any(cluster + "_job_script_table"), [&] { return rows_if_any(cluster + "_step_table"); }});
  }

private:
  Spool& m_spool;
  std::map<std::string, ColumnNames> m_tables;
  std::map<std::string, Spool::TableId> m_ids;
};

class Spooler : public DumpListener {
public:
  Spooler(const Path& scratch_directory, RecordSink& sink) : m_spool(scratch_directory), m_sink(sink) {
    m_database = &m_databases.try_emplace("", m_spool).first->second;
  }

  std::map<std::string, SpooledDatabase>& databases() { return m_databases; }

  void use_database(const std::string& name) override {
    m_database = &m_databases.try_emplace(name, m_spool).first->second;
  }

  void create_table(const std::string& table, ColumnNames columns, bool is_latin1) override {
    if (is_latin1) {
      m_latin1_tables.insert(table);
    }
    if (is_wanted_table(table) && m_database->define(table, columns) != columns) {
      throw BadRow("{} is created again with other columns; import each dump by itself", printable(table));
    }
  }

  bool begin_insert(const std::string& table, const ColumnNames& listed) override {
    if (!is_wanted_table(table)) {
      return false;
    }
    if (listed.empty() && !m_database->tables().contains(table)) {
      throw BadRow("nothing names the columns of {}; dump it without --no-create-info, or with --complete-insert",
                   printable(table));
    }
    const ColumnNames& columns = m_database->define(table, listed);
    m_table = table;
    m_table_id = m_database->id_of(table);
    m_key = find_column(columns, table.ends_with("_job_script_table") ? "hash_inx" : "job_db_inx");
    m_cleaner.emplace(columns, m_latin1_tables.contains(table));
    m_cells.assign(columns.size(), std::nullopt);
    m_places.clear();
    for (const std::string& name : listed.empty() ? columns : listed) {
      const Column place = listed.empty() ? m_places.size() : find_column(columns, name);
      if (!place) {
        throw BadRow("{} has no column {}", printable(table), in_quotes(name));
      }
      m_places.push_back(*place);
    }
    return true;
  }

  void row(std::span<Text> cells, int64_t line) override {
    if (cells.size() != m_places.size()) {
      // The row itself is not shown, since any of its values may be a script.
      m_sink.bad_row(line, fmt::format("(a row of {})", printable(m_table)),
                     fmt::format("the row has {}, but {} has {}", counted(std::ssize(cells), "value"),
                                 printable(m_table), counted(std::ssize(m_places), "column")));
      return;
    }
    for (size_t given = 0; given < cells.size(); ++given) {
      m_cells[m_places[given]] = cells[given];
    }
    m_cleaner->apply(m_cells);
    m_spool.add(m_table_id, m_key ? parse_unsigned(m_cells[*m_key].value_or("")).value_or(0) : 0, line, m_cells);
  }

private:
  Spool m_spool;
  RecordSink& m_sink;
  std::map<std::string, SpooledDatabase> m_databases;
  SpooledDatabase* m_database;
  std::set<std::string> m_latin1_tables;

  // Of the statement being read.
  std::string m_table;
  Spool::TableId m_table_id = 0;
  Column m_key;
  std::optional<RowCleaner> m_cleaner;
  std::vector<size_t> m_places;
  std::vector<Text> m_cells;
};

} // namespace

bool is_dump(std::string_view head, const ReadOptions& /*options*/) {
  const std::string_view text = trim(head);
  const auto starts = [&](std::string_view start) { return text.starts_with(start); };
  const auto holds = [&](std::string_view part) { return text.contains(part); };
  return std::ranges::any_of(std::array{"--", "/*", "#", "CREATE ", "DROP ", "INSERT ", "REPLACE ", "LOCK ", "SET ",
                                        "USE ", "mysqldump: ", "Warning: ", "Enter password"},
                             starts) &&
         std::ranges::any_of(std::array{"-- MySQL dump", "-- MariaDB dump", "-- phpMyAdmin", "CREATE TABLE ",
                                        "INSERT INTO ", "REPLACE INTO "},
                             holds);
}

void read_dump(Input& input, const ReadOptions& options, RecordSink& sink) {
  // A login banner drawn with # or - starts like a comment, but its other lines are no SQL.
  const std::string_view head = input.peek(1);
  const size_t title = std::min(head.find("\n-- MySQL dump"), head.find("\n-- MariaDB dump"));
  if (title != std::string_view::npos && !head.substr(0, title).contains(";\n")) {
    input.blank_out(title);
  }
  Spooler spooler(options.scratch_directory, sink);
  read_statements(input, spooler);
  bool has_cluster = false;
  for (auto& [name, database] : spooler.databases()) {
    for (const std::string& cluster : cluster_names(database.tables())) {
      read_cluster(database, cluster, options.scratch_directory, sink);
      has_cluster = true;
    }
  }
  if (!has_cluster) {
    throw Error("{}: this SQL dump has none of slurmdbd's tables, such as CLUSTER_job_table", input.name());
  }
}

} // namespace tresor::sources::slurmdbd
