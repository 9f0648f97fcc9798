// A session with the MariaDB or MySQL server that holds slurmdbd's database.
#pragma once

#include "sources/slurmdbd/rows.hpp"

#include <memory>

struct st_mysql; // NOLINT(readability-identifier-naming)

namespace tresor::sources::slurmdbd {

struct Server {
  std::string user;
  std::string host;
  unsigned port = 3306;
  std::string database;
  std::string password;

  // Paths; each may be empty.
  std::string socket; // In place of host and port.
  std::string tls_ca; // Requires TLS, with a certificate from this authority.
  std::string tls_certificate;
  std::string tls_key;
  std::string public_key; // MySQL's RSA key, which protects the password on a connection without TLS.

  std::string tls_fingerprint; // Requires TLS, with the certificate that has this SHA-256.

  bool verifies_tls() const { return !tls_ca.empty() || !tls_fingerprint.empty(); }

  // For messages.
  std::string address() const;
};

// From mysql://USER@HOST:PORT/NAME, where port and name are optional. Throws CallError, which never quotes the text.
Server parse_server_url(std::string_view url);

// In backticks, for SQL.
std::string quoted_name(std::string_view name);

// Every failure is an Error that names the server and the cause.
class Connection {
public:
  explicit Connection(const Server& server);

  // Sees each row as the server sent it, on the thread that reads it.
  using OnRow = std::function<void(std::span<const Text> cells)>;

  // Of the rows of a query.
  struct Origin {
    std::string table;
    bool is_latin1 = false;
    OnRow observer;
  };

  void execute(const std::string& sql);

  // The rows are held in memory, so the query must bound them.
  std::unique_ptr<Rows> select(const std::string& sql, const Origin& origin = {"a query", false, nullptr});

  // The rows come as they are read, and there can be no other query while they exist.
  std::unique_ptr<Rows> stream(const std::string& sql, const Origin& origin = {"a query", false, nullptr});

  // The first cell of the first row.
  Int number(const std::string& sql);

  // Throws if the last call to the server failed.
  void check() const;

private:
  std::unique_ptr<Rows> run(const std::string& sql, const Origin& origin, bool is_held);

  std::string m_address;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> m_handle;
};

} // namespace tresor::sources::slurmdbd
