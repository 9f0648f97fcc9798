#include "sources/slurmdbd/session.hpp"

#include "base/text.hpp"
#include "sources/slurmdbd/database.hpp"

namespace tresor::sources::slurmdbd {
namespace {

// MySQL 8 caches update_time for a day unless told not to. MariaDB passes over comments for that release.
constexpr auto k_settings = "SET SESSION net_write_timeout = 3600 /*!80003 , information_schema_stats_expiry = 0 */";

constexpr auto k_status = "SELECT table_name, engine, table_collation, UNIX_TIMESTAMP(create_time), "
                          "UNIX_TIMESTAMP(update_time), UNIX_TIMESTAMP() "
                          "FROM information_schema.tables WHERE table_schema = DATABASE()";

constexpr auto k_columns = "SELECT table_name, column_name FROM information_schema.columns "
                           "WHERE table_schema = DATABASE() ORDER BY ordinal_position";

// update_time counts whole seconds, so a recent one may yet stand for another write.
constexpr int64_t k_settling_seconds = 2;

// The rollups have several times as many rows as all else.
bool is_wanted_column(std::string_view table, std::string_view column) {
  const bool is_rollup =
      table.ends_with("_hour_table") || table.ends_with("_day_table") || table.ends_with("_month_table");
  return column != "env_vars" && !(is_rollup && (column == "creation_time" || column == "deleted"));
}

} // namespace

Session::Session(const Server& server, Instant as_of) : m_connection(server) {
  m_connection.execute(k_settings);

  // The stamps come first: a write between the two is then seen twice, and not never.
  read_status(as_of);
  m_connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  m_connection.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  read_columns();
}

void Session::read_status(Instant as_of) {
  const auto uptime = m_connection.select("SHOW GLOBAL STATUS LIKE 'Uptime'");
  const int64_t seconds_up = uptime->next() ? uptime->bits(1).value_or(0) : 0;

  bool keeps_update_times = false;
  for (const auto rows = m_connection.select(k_status); rows->next();) {
    Status& status = m_status[rows->name(0).value_or("")];
    status.is_latin1 = rows->name(2)->starts_with("latin1");
    const Int updated = rows->bits(4);
    const int64_t clock = rows->bits(5).value_or(0);
    if (rows->text(1) == "InnoDB" && updated.value_or(0) + k_settling_seconds <= clock) {
      // A restart forgets update_time, so without one the stamp names the server's start.
      status.stamp =
          fmt::format("{}/{}/{}", as_of / k_day, rows->bits(3).value_or(0), updated.value_or(seconds_up - clock));
    }
    keeps_update_times = keeps_update_times || (rows->text(1) == "InnoDB" && updated);
  }
  for (auto& [table, status] : m_status) {
    status.stamp = keeps_update_times ? status.stamp : "";
  }
}

void Session::read_columns() {
  for (const auto rows = m_connection.select(k_columns); rows->next();) {
    const std::string table = rows->name(0).value_or("");
    if (is_wanted_table(table) && is_wanted_column(table, rows->text(1).value_or(""))) {
      m_tables[table].push_back(rows->name(1).value_or(""));
      m_status.try_emplace(table);
    }
  }
}

std::string Session::stamp(std::initializer_list<std::string> tables) const {
  std::string joined;
  for (const std::string& table : tables) {
    if (m_tables.contains(table)) {
      if (m_status.at(table).stamp.empty()) {
        return "";
      }
      joined += m_status.at(table).stamp + " ";
    }
  }
  return joined;
}

std::string Session::select_sql(const std::string& table, std::string_view clauses) const {
  std::string columns;
  for (const std::string& column : m_tables.at(table)) {
    columns += (columns.empty() ? "" : ",") + quoted_name(column);
  }
  return fmt::format("SELECT {} FROM {} {}", columns, quoted_name(table), clauses);
}

std::unique_ptr<Rows> Session::select(const std::string& table, std::string_view clauses,
                                      const Connection::OnRow& observer) {
  return m_tables.contains(table)
             ? m_connection.select(select_sql(table, clauses), {table, m_status.at(table).is_latin1, observer})
             : std::make_unique<Rows>();
}

std::unique_ptr<Rows> Session::stream(const std::string& table, std::string_view clauses,
                                      const Connection::OnRow& observer) {
  return m_tables.contains(table)
             ? m_connection.stream(select_sql(table, clauses), {table, m_status.at(table).is_latin1, observer})
             : std::make_unique<Rows>();
}

std::vector<size_t> Session::checksum_columns(const std::string& table, std::string_view columns) const {
  const std::vector<std::string_view> wanted = words(columns);
  std::vector<size_t> places;
  for (size_t place = 0; const std::string& column : m_tables.at(table)) {
    if (wanted.empty() ? column != "batch_script" : std::ranges::contains(wanted, column)) {
      places.push_back(place);
    }
    ++place;
  }
  return places;
}

std::string Session::checksum_sql(const std::string& table, std::string_view alias, std::string_view columns) const {
  std::string sql = "CRC32(CONCAT_WS('|', ''";
  for (const size_t place : checksum_columns(table, columns)) {
    sql += fmt::format(",{}.{}", alias, quoted_name(m_tables.at(table)[place]));
  }
  return sql + "))";
}

} // namespace tresor::sources::slurmdbd
