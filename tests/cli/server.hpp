#pragma once

#include "support/program.hpp"

namespace tresor::test {

struct Reply {
  int status = 0;
  std::string head; // The status line and the headers.
  std::string body;

  std::vector<JsonRow> rows() const { return parse_rows(body); }
};

// `tresor serve` on a free port of loopback, until this object goes.
class Server {
public:
  explicit Server(const Program& program);

  // What it printed when it started.
  const std::string& greeting() const { return m_greeting; }
  int port() const { return m_port; }

  // `headers` are whole lines, each with its CRLF.
  Reply get(const std::string& target, const std::string& headers) const;

  // Sends the bytes as they are, which a client library would not do for a faulty request.
  Reply send(const std::string& request) const;

  // Sends SIGTERM and waits.
  ProcessResult stop();

private:
  Process m_process;
  std::string m_greeting;
  int m_port = 0;
};

} // namespace tresor::test
