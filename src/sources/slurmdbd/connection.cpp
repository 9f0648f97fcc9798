#include "sources/slurmdbd/connection.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "sources/slurmdbd/row_cleaner.hpp"

#include <cstdlib>

#include <dlfcn.h>
#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

namespace tresor::sources::slurmdbd {
namespace {

constexpr unsigned k_connect_seconds = 20;
constexpr unsigned k_answer_seconds = 900;

ColumnNames names_of(MYSQL_RES* result) {
  ColumnNames names;
  for (const MYSQL_FIELD& field : std::span(mysql_fetch_fields(result), mysql_num_fields(result))) {
    names.emplace_back(field.name);
  }
  return names;
}

class ServerRows : public Rows {
public:
  // Rows that are held have no connection, so any thread may read them.
  ServerRows(const Connection* connection, MYSQL_RES* result, const Connection::Origin& origin)
      : Rows(origin.table, names_of(result)), m_connection(connection), m_result(result, mysql_free_result),
        m_cleaner(names_of(result), origin.is_latin1), m_observer(origin.observer) {}

  size_t held_count() const override { return mysql_num_rows(m_result.get()); }

  bool next() override {
    const char* const* values = mysql_fetch_row(m_result.get());
    if (values == nullptr) {
      // A lost connection looks like the end of the rows.
      if (m_connection != nullptr) {
        m_connection->check();
      }
      return false;
    }
    const unsigned long* lengths = mysql_fetch_lengths(m_result.get());
    for (Text& cell : cells()) {
      *values != nullptr ? static_cast<void>(cell.emplace(*values, *lengths)) : cell.reset();
      ++values;
      ++lengths;
    }
    if (m_observer) {
      m_observer(cells());
    }
    m_cleaner.apply(cells());
    set_line(++m_count);
    return true;
  }

private:
  const Connection* m_connection;
  std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> m_result;
  RowCleaner m_cleaner;
  Connection::OnRow m_observer;
  int64_t m_count = 0;
};

// The library looks for its authentication plugins where it was built, so it misses them once it has been moved.
std::string plugin_directory() {
  Dl_info library{};
  if (::dladdr(reinterpret_cast<const void*>(&mysql_init), &library) == 0 ||
      std::getenv("MARIADB_PLUGIN_DIR") != nullptr) {
    return "";
  }
  const Path folder = Path(library.dli_fname).parent_path();
  for (const Path& candidate : {folder / "plugin", folder / "mariadb" / "plugin"}) {
    if (std::error_code ignored; std::filesystem::is_directory(candidate, ignored)) {
      return candidate;
    }
  }
  return "";
}

// These prove that the password is known, without sending it.
constexpr std::string_view k_challenge_plugins = "mysql_native_password,client_ed25519,parsec,auth_gssapi_client";

// These send the password itself: as it is within TLS, else encrypted with a key that the server offers.
constexpr std::string_view k_rsa_plugins = "caching_sha2_password,sha256_password";

// The ways of signing in that are safe with this server, or "" for all. A server chooses the way, so one that has not
// proved who it is could otherwise ask for the password.
std::string allowed_plugins(const Server& server) {
  if (!server.socket.empty() || server.verifies_tls()) {
    return "";
  }
  if (server.public_key.empty()) {
    return std::string(k_challenge_plugins);
  }
  // If the library cannot read the file, it takes the server's word for the key.
  if (!read_file(server.public_key).contains("-----BEGIN PUBLIC KEY-----") ||
      !std::filesystem::is_regular_file(server.public_key)) {
    throw Error("{} is no file with a public key, such as public_key.pem in MySQL's data directory",
                printable(server.public_key));
  }
  return fmt::format("{},{}", k_challenge_plugins, k_rsa_plugins);
}

std::string_view advice(unsigned code) {
  switch (code) {
  case CR_PLUGIN_NOT_ALLOWED:
    return ". It would send the password to a server that has not proved who it is, so nothing was sent. Use --socket, "
           "or verify the server with --tls-ca or --tls-fingerprint; for a MySQL without TLS, use --server-public-key";
  case ER_ACCESS_DENIED_ERROR:
    return "; check the user, and the password in TRESOR_DB_PASSWORD or --password-file";
  case ER_DBACCESS_DENIED_ERROR:
  case ER_TABLEACCESS_DENIED_ERROR:
    return "; check the database's name, and that the user has been granted SELECT on it";
  case CR_SERVER_GONE_ERROR:
  case CR_SERVER_LOST:
    return "; the store is unchanged, and the next sync carries on";
  default:
    return "";
  }
}

} // namespace

std::string Server::address() const {
  return printable(socket.empty() ? fmt::format("{}:{}/{}", host, port, database)
                                  : fmt::format("{}:{}", socket, database));
}

Server parse_server_url(std::string_view url) {
  const auto refuse = [](std::string_view cause) {
    return CallError("{}; --database has the form mysql://USER@HOST:PORT/NAME", cause);
  };
  if (!url.starts_with("mysql://") && !url.starts_with("mariadb://")) {
    throw refuse("the address must start with mysql://");
  }
  url.remove_prefix(url.find("//") + 2);
  const size_t at = url.rfind('@');
  if (at == 0 || at == std::string_view::npos) {
    throw refuse("the address names no user");
  }
  if (url.substr(0, at).contains(':') || url.contains('?')) {
    throw CallError("--database takes no password and no parameters, since everyone can see a command's arguments; use "
                    "TRESOR_DB_PASSWORD or --password-file, and the options in 'tresor sync --help'");
  }
  auto [host, name] = split_once(url.substr(at + 1), '/');
  Server server{.user = std::string(url.substr(0, at)), .database = std::string(name.empty() ? "slurm_acct_db" : name)};
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const uint64_t port = parse_unsigned(host.substr(colon + 1)).value_or(0);
    if (port == 0 || port > UINT16_MAX) {
      throw refuse("the port is not a number from 1 to 65535");
    }
    server.port = static_cast<unsigned>(port);
    host = host.substr(0, colon);
  }
  server.host = host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  if (server.host.empty()) {
    throw refuse("the address names no host");
  }
  return server;
}

std::string quoted_name(std::string_view name) {
  std::string quoted = "`";
  for (const char letter : name) {
    quoted.append(letter == '`' ? 2 : 1, letter);
  }
  return quoted + "`";
}

Connection::Connection(const Server& server) : m_address(server.address()), m_handle(mysql_init(nullptr), mysql_close) {
  const auto set = [&](mysql_option option, const auto& value) { mysql_options(m_handle.get(), option, &value); };
  const auto set_text = [&](mysql_option option, const std::string& text) {
    if (!text.empty()) {
      mysql_options(m_handle.get(), option, text.c_str());
    }
  };
  if (!server.public_key.empty() &&
      (server.verifies_tls() || !server.tls_certificate.empty() || !server.tls_key.empty())) {
    throw CallError("--server-public-key is for a connection without TLS, so it cannot go with the options for TLS");
  }
  set(MYSQL_OPT_PROTOCOL, unsigned{server.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET});
  set(MYSQL_OPT_CONNECT_TIMEOUT, k_connect_seconds);
  set(MYSQL_OPT_READ_TIMEOUT, k_answer_seconds);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  // With TLS switched on, the library ignores the public key and sends the password as it is, even if TLS is not
  // offered.
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(server.socket.empty() && server.public_key.empty()));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(!server.tls_ca.empty()));
  set_text(MYSQL_OPT_SSL_CA, server.tls_ca);
  set_text(MARIADB_OPT_TLS_PEER_FP, server.tls_fingerprint);
  set_text(MYSQL_SERVER_PUBLIC_KEY, server.public_key);
  set_text(MYSQL_OPT_SSL_CERT, server.tls_certificate);
  set_text(MYSQL_OPT_SSL_KEY, server.tls_key);
  set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_text(MYSQL_PLUGIN_DIR, plugin_directory());
  if (const std::string allowed = allowed_plugins(server); !allowed.empty()) {
    set_text(MARIADB_OPT_RESTRICTED_AUTH, allowed);
    // The server's greeting names its default way, which may not be that of this account.
    set_text(MYSQL_DEFAULT_AUTH, "mysql_native_password");
  }

  if (mysql_real_connect(m_handle.get(), server.socket.empty() ? server.host.c_str() : "localhost", server.user.c_str(),
                         server.password.c_str(), server.database.c_str(), server.port, server.socket.c_str(),
                         0) == nullptr) {
    throw Error("cannot connect to the database {}: {}{}", m_address, printable(mysql_error(m_handle.get())),
                advice(mysql_errno(m_handle.get())));
  }
  if (server.verifies_tls() && mysql_get_ssl_cipher(m_handle.get()) == nullptr) {
    throw Error("cannot connect to the database {}: the server offers no TLS to verify", m_address);
  }
}

void Connection::check() const {
  if (const unsigned code = mysql_errno(m_handle.get())) {
    throw Error("reading the database {} failed: {}{}", m_address, printable(mysql_error(m_handle.get())),
                advice(code));
  }
}

void Connection::execute(const std::string& sql) {
  mysql_real_query(m_handle.get(), sql.data(), sql.size());
  check();
}

std::unique_ptr<Rows> Connection::select(const std::string& sql, const Origin& origin) {
  return run(sql, origin, true);
}

std::unique_ptr<Rows> Connection::stream(const std::string& sql, const Origin& origin) {
  return run(sql, origin, false);
}

std::unique_ptr<Rows> Connection::run(const std::string& sql, const Origin& origin, bool is_held) {
  execute(sql);
  MYSQL_RES* result = (is_held ? mysql_store_result : mysql_use_result)(m_handle.get());
  if (result == nullptr) {
    check();
    throw Error("reading the database {} failed: a query gave no table", m_address);
  }
  return std::make_unique<ServerRows>(is_held ? nullptr : this, result, origin);
}

Int Connection::number(const std::string& sql) {
  const auto rows = select(sql);
  return rows->next() ? rows->bits(0) : std::nullopt;
}

} // namespace tresor::sources::slurmdbd
