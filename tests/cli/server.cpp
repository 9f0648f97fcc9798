#include "cli/server.hpp"

#include "base/error.hpp"

#include <array>
#include <csignal>

#include <arpa/inet.h>
#include <unistd.h>

namespace tresor::test {

Server::Server(const Program& program) : m_process(program.command({"serve", "--listen", "127.0.0.1:0"})) {
  std::array<char, 4096> buffer{};
  m_greeting.assign(buffer.data(), m_process.read(buffer.data(), buffer.size()));
  if (m_greeting.empty()) {
    throw Error("tresor serve did not start: {}", m_process.wait().errors);
  }
  m_port = std::stoi(m_greeting.substr(m_greeting.find("1:") + 2));
}

Reply Server::get(const std::string& target, const std::string& headers) const {
  return send(fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{}\r\n", target, headers));
}

Reply Server::send(const std::string& request) const {
  const int connection = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(m_port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::string text;
  if (::connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    ::send(connection, request.data(), request.size(), MSG_NOSIGNAL);
    std::array<char, 65536> buffer{};
    for (ssize_t size = 0; (size = ::read(connection, buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), size);
    }
  }
  ::close(connection);

  const size_t head_end = text.find("\r\n\r\n");
  if (head_end == std::string::npos) {
    throw Error("no answer to {:.80}", request);
  }
  return {std::stoi(text.substr(text.find(' '))), text.substr(0, head_end + 2), text.substr(head_end + 4)};
}

ProcessResult Server::stop() {
  ::kill(m_process.id(), SIGTERM);
  return m_process.wait();
}

} // namespace tresor::test
