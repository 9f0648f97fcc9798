#pragma once

#include "base/table.hpp"

#include "store/db/duckdb.hpp"

namespace tresor::store {

// Copies rows into a new table of DuckDB. Text stays text, and whole numbers, booleans and times become BIGINT.
class TableLoader {
public:
  // These throw Error.
  TableLoader(duckdb_connection connection, const std::string& name, std::span<const Column> columns);
  void add(std::span<const Value> row);
  void finish();

  TableLoader(const TableLoader&) = delete;
  TableLoader& operator=(const TableLoader&) = delete;
  ~TableLoader();

private:
  void check(duckdb_state state) const;

  std::string m_name;
  duckdb_appender m_appender = nullptr;
};

void load_table(duckdb_connection connection, const std::string& name, const Table& table);

} // namespace tresor::store
