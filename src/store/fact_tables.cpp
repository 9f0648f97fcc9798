#include "store/fact_tables.hpp"

#include "base/error.hpp"

#include <algorithm>

#include <fmt/ranges.h>

// The names of tables and columns in this file's SQL come from the program, never from input.

namespace tresor {
namespace {

constexpr std::string_view k_merge_column = "\"{0}\" = iif(excluded._as_of >= _as_of, "
                                            "coalesce(excluded.\"{0}\", \"{0}\"), coalesce(\"{0}\", excluded.\"{0}\"))";

std::string table_name(const FactFields& fields) {
  return fmt::format("fact_{}", fields.table());
}

std::string key_list(const FactFields& fields) {
  std::string keys = "_cluster";
  for (const FactField& field : fields.fields()) {
    keys += field.is_key ? fmt::format(", \"{}\"", field.name) : "";
  }
  return keys;
}

Sqlite::Parameter parameter_of(const FactFields& fields, const FactField& field) {
  if (field.is_key && (field.number != nullptr ? !*field.number : !*field.text)) {
    throw Error("a record of {} has no {}", fields.table(), field.name);
  }
  return field.number != nullptr ? Sqlite::Parameter(*field.number) : Sqlite::Parameter(*field.text);
}

std::string upsert_sql(const FactFields& fields) {
  std::string names = "_cluster, _as_of";
  std::string places = "?, ?";
  std::string merges = "_as_of = max(_as_of, excluded._as_of)";
  for (const FactField& field : fields.fields()) {
    names += fmt::format(", \"{}\"", field.name);
    places += ", ?";
    merges += field.is_key ? "" : ", " + fmt::format(k_merge_column, field.name);
  }
  return fmt::format("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT DO UPDATE SET {}", table_name(fields), names, places,
                     merges);
}

} // namespace

void FactTables::hand_over(const Sqlite& database, int64_t from_cluster, int64_t to_cluster) {
  std::vector<std::string> tables;
  database.run("SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'fact_*'", {},
               [&](const Sqlite::Cells& row) { tables.push_back(row.text(0)); });
  for (const std::string& table : tables) {
    database.run(fmt::format("UPDATE OR IGNORE {} SET _cluster = ? WHERE _cluster = ?", table),
                 {to_cluster, from_cluster});
    database.run(fmt::format("DELETE FROM {} WHERE _cluster = ?", table), {from_cluster});
  }
}

std::vector<std::string> FactTables::stored_columns(const FactFields& fields) const {
  std::vector<std::string> names;
  m_database.run("SELECT name FROM pragma_table_info(?)", {table_name(fields)},
                 [&](const Sqlite::Cells& row) { names.push_back(row.text(0)); });
  return names;
}

void FactTables::make_table(const FactFields& fields) const {
  m_database.run(fmt::format("CREATE TABLE IF NOT EXISTS {0} ({1}, _as_of, PRIMARY KEY ({1})) WITHOUT ROWID",
                             table_name(fields), key_list(fields)));
  const std::vector<std::string> stored = stored_columns(fields);
  for (const FactField& field : fields.fields()) {
    if (!std::ranges::contains(stored, field.name)) {
      m_database.run(fmt::format("ALTER TABLE {} ADD COLUMN \"{}\"", table_name(fields), field.name));
    }
  }
}

void FactTables::read(const FactFields& fields, const std::function<void()>& on_fact) const {
  const std::vector<std::string> stored = stored_columns(fields);
  if (stored.empty()) {
    return;
  }
  std::vector<std::string> selected;
  for (const FactField& field : fields.fields()) {
    selected.push_back(std::ranges::contains(stored, field.name) ? fmt::format("\"{}\"", field.name) : "NULL");
  }
  m_database.run(fmt::format("SELECT {} FROM {} WHERE _cluster = ? ORDER BY {}", fmt::join(selected, ", "),
                             table_name(fields), key_list(fields)),
                 {owner(fields)}, [&](const Sqlite::Cells& row) {
                   int column = 0;
                   for (const FactField& field : fields.fields()) {
                     if (field.number != nullptr) {
                       *field.number = row.maybe_number(column++);
                     } else {
                       *field.text = row.maybe_text(column++);
                     }
                   }
                   on_fact();
                 });
}

void FactTables::write(const FactFields& fields, int64_t as_of) {
  std::string& upsert = m_upserts[fields.table()];
  if (upsert.empty()) {
    make_table(fields);
    upsert = upsert_sql(fields);
  }
  Sqlite::Parameters parameters{owner(fields), as_of};
  for (const FactField& field : fields.fields()) {
    parameters.push_back(parameter_of(fields, field));
  }
  m_database.run(upsert, parameters);
}

void FactTables::remove(const FactFields& fields) {
  if (!m_upserts.contains(fields.table()) && stored_columns(fields).empty()) {
    return;
  }
  std::string sql = fmt::format("DELETE FROM {} WHERE _cluster = ?", table_name(fields));
  Sqlite::Parameters parameters{owner(fields)};
  for (const FactField& field : fields.fields()) {
    if (field.is_key) {
      sql += fmt::format(" AND \"{}\" = ?", field.name);
      parameters.push_back(parameter_of(fields, field));
    }
  }
  m_database.run(sql, parameters);
}

} // namespace tresor
