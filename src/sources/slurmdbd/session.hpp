#pragma once

#include "sources/slurmdbd/connection.hpp"

#include <map>

namespace tresor::sources::slurmdbd {

// One consistent snapshot of the database. Reading it locks no row, so slurmdbd writes on.
class Session {
public:
  Session(const Server& server, Instant as_of);

  Connection& connection() { return m_connection; }

  // Those that the mapping wants and the user may read.
  const std::map<std::string, ColumnNames>& tables() const { return m_tables; }

  // Text that stays the same for as long as nothing is written to the tables, but at most until the day ends. It is
  // empty if the server cannot tell.
  std::string stamp(std::initializer_list<std::string> tables) const;

  // The columns of tables(). `clauses` follows the table's name. A missing table has no rows.
  std::unique_ptr<Rows> select(const std::string& table, std::string_view clauses,
                               const Connection::OnRow& observer = nullptr);
  std::unique_ptr<Rows> stream(const std::string& table, std::string_view clauses,
                               const Connection::OnRow& observer = nullptr);

  // SQL for a checksum of those of the columns that the table has; of all if none is given.
  std::string checksum_sql(const std::string& table, std::string_view alias, std::string_view columns = "") const;

  // The places of those columns.
  std::vector<size_t> checksum_columns(const std::string& table, std::string_view columns) const;

private:
  struct Status {
    std::string stamp;
    bool is_latin1 = false;
  };

  void read_status(Instant as_of);
  void read_columns();
  std::string select_sql(const std::string& table, std::string_view clauses) const;

  Connection m_connection;
  std::map<std::string, ColumnNames> m_tables;
  std::map<std::string, Status> m_status;
};

} // namespace tresor::sources::slurmdbd
