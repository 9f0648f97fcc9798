#pragma once

#include "base/input.hpp"
#include "sources/slurmdbd/rows.hpp"

namespace tresor::sources::slurmdbd {

// Receives what the statements of a dump say.
class DumpListener {
public:
  virtual ~DumpListener() = default;

  virtual void use_database(const std::string& name) = 0;
  virtual void create_table(const std::string& table, ColumnNames columns, bool is_latin1) = 0;

  // `columns` is empty if the statement lists none. Returns whether its rows are wanted.
  virtual bool begin_insert(const std::string& table, const ColumnNames& columns) = 0;
  virtual void row(std::span<Text> cells, int64_t line) = 0;
};

// Reads what mysqldump, mariadb-dump and phpMyAdmin write. Throws an Error that names the line if the dump is broken or
// cut off, or if the listener throws BadRow.
void read_statements(Input& input, DumpListener& listener);

} // namespace tresor::sources::slurmdbd
