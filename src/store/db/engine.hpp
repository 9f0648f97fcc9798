// DuckDB, which sums, sorts and exports the Parquet files. It holds no data of its own.
#pragma once

#include "base/file.hpp"
#include "model/job.hpp"

#include <memory>
#include <string>
#include <vector>

#include "store/db/duckdb.hpp"

namespace tresor::store {

// SQL with a ? for each text. Users' text is always passed this way.
struct Statement {
  std::string sql;
  std::vector<std::string> texts;
};

// Opens a DuckDB instance that is separate from the program's shared one. The caller closes it.
duckdb_database open_database();

// One column of one chunk of rows.
class ColumnData {
public:
  explicit ColumnData(duckdb_vector vector)
      : m_values(duckdb_vector_get_data(vector)), m_validity(duckdb_vector_get_validity(vector)) {}

  bool is_set(size_t row) const { return m_validity == nullptr || ((m_validity[row / 64] >> (row % 64)) & 1) != 0; }

  // A bit for each of 64 rows.
  uint64_t set_bits(size_t block) const { return m_validity == nullptr ? UINT64_MAX : m_validity[block]; }

  // For a BIGINT.
  const int64_t* numbers() const { return static_cast<const int64_t*>(m_values); }
  Int number(size_t row) const { return is_set(row) ? Int(numbers()[row]) : Int(); }

  // For a VARCHAR.
  Text text(size_t row) const { return is_set(row) ? Text(bytes(row)) : Text(); }
  std::string_view bytes(size_t row) const {
    const auto& value = static_cast<const duckdb_string_t*>(m_values)[row].value;
    const uint32_t size = value.inlined.length;
    return {size <= sizeof value.inlined.inlined ? value.inlined.inlined : value.pointer.ptr, size};
  }

private:
  const void* m_values;
  const uint64_t* m_validity;
};

// A statement that is running, on a connection of its own. Rows come in chunks as they are made.
class Query {
public:
  // Throws Error. Without a database, it runs in the program's own.
  explicit Query(const Statement& statement, duckdb_database database = nullptr);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  // Moves to the next row and returns whether there is one.
  bool next() { return ++m_row < m_row_count || fetch(); }

  // Text is valid until the next call of next().
  Int number(size_t column) const { return m_columns[column].number(m_row); }
  Text text(size_t column) const { return m_columns[column].text(m_row); }

private:
  struct Chunk;
  struct Handles;
  bool fetch();

  std::unique_ptr<Handles> m_handles;
  std::vector<ColumnData> m_columns;
  size_t m_row = 0;
  size_t m_row_count = 0;
};

// While one exists, more threads work on the statements of the program's own engine. Otherwise each runs on the thread
// that asks for its rows, which for a single file is best: a thread that waits for another one's work spins.
class AllCores {
public:
  AllCores();
  AllCores(const AllCores&) = delete;
  AllCores& operator=(const AllCores&) = delete;
  ~AllCores();
};

// Runs a statement whose rows do not matter.
void execute(const Statement& statement, duckdb_database database = nullptr);

// Lets large sorts use a private folder under TMPDIR, which is removed when the program ends.
void allow_spilling();

// Gives a connection on which to define SQL functions. The engine is shared by all threads and lives as long as the
// program.
void with_connection(const std::function<void(duckdb_connection)>& action);

// A path or other text of our own, as an SQL literal.
std::string sql_literal(std::string_view text);

// read_parquet() takes a path as a glob pattern. This returns a literal that matches only the given file.
std::string sql_file_pattern(const Path& file);

// Registers an object under a number that can be written into SQL, so that the functions of a statement can find it.
class ObjectHandle {
public:
  explicit ObjectHandle(void* object);
  ObjectHandle(const ObjectHandle&) = delete;
  ObjectHandle& operator=(const ObjectHandle&) = delete;
  ~ObjectHandle();

  int64_t number() const { return m_number; }

  // Returns null for a number that is not registered.
  static void* find(int64_t number);

private:
  int64_t m_number;
};

class LogicalType {
public:
  explicit LogicalType(duckdb_type type) : m_type(duckdb_create_logical_type(type)) {}
  LogicalType(const LogicalType&) = delete;
  LogicalType& operator=(const LogicalType&) = delete;
  ~LogicalType() { duckdb_destroy_logical_type(&m_type); }

  operator duckdb_logical_type() const { return m_type; }

private:
  duckdb_logical_type m_type;
};

} // namespace tresor::store
