#include "server/command.hpp"

#include "base/text.hpp"
#include "server/service.hpp"

namespace tresor::server {
namespace {

constexpr std::string_view k_default_address = "127.0.0.1:8620";

// Connections beyond the running and waiting requests, so that pages, health checks and refusals still get through.
constexpr int64_t k_spare_connections = 64;

HttpServer server_at(std::string_view address) {
  const size_t colon = address.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  std::string_view host = address.substr(0, has_host ? colon : 0);
  const std::optional<uint64_t> port = parse_unsigned(address.substr(has_host ? colon + 1 : 0));
  if (!port || *port > UINT16_MAX) {
    throw CallError("--listen takes HOST:PORT, such as {}, and not {}", k_default_address, in_quotes(address));
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  return {.host = std::string(host.empty() ? "127.0.0.1" : host), .port = static_cast<int>(*port)};
}

bool is_loopback(std::string_view host) {
  return host.starts_with("127.") || host == "::1" || host == "localhost";
}

void announce(output::Console& console, const std::string& host, int port, const ServeSettings& settings) {
  if (!is_loopback(host)) {
    console.message("Warning: other machines can connect, and nothing is encrypted. Put a proxy with TLS in front.");
  }
  const std::string link = fmt::format("http://{}:{}/", host.contains(':') ? "[" + host + "]" : host, port);
  console.write(settings.token_is_generated
                    ? fmt::format("Serving at {0}\nThis link signs you in as administrator: {0}#token={1}\n", link,
                                  settings.token)
                    : fmt::format("Serving at {}\n", link));
}

commands::Outcome serve(access::Context& context, const commands::Arguments& arguments) {
  HttpServer server = server_at(arguments.value("listen").value_or(std::string(k_default_address)));
  const ServeSettings settings = read_serve_settings(context.settings(), context.environment());
  Service service(context.store_location(), settings);
  server.most_connections = settings.limits.at_once + settings.limits.waiting + k_spare_connections;
  server.on_listening = [&](int port) { announce(context.console(), server.host, port, settings); };
  server.on_request = [&](const Request& request) { return service.respond(request); };
  run_server(server);
  return commands::Outcome::success;
}

} // namespace

commands::Command serve_command() {
  return {
      .name = "serve",
      .summary = "Serve the dashboard, the HTTP API and metrics",
      .details = R"(The server only reads, and shows new imports at once. TRESOR_TOKEN sets the administrator's
token; without it, serve makes one and prints a link that signs in. The table [serve] of the
settings lets users in through a proxy, which must send TRESOR_PROXY_SECRET. Both secrets need
at least 16 characters.

Examples:
  tresor serve
  tresor serve --listen 127.0.0.1:9000
  curl -H "Authorization: Bearer $TRESOR_TOKEN" 'http://127.0.0.1:8620/api/v1/usage?by=account')",
      .options = {{.name = "listen",
                   .placeholder = "HOST:PORT",
                   .help = fmt::format("Where to listen; port 0 takes any free one (default: {})", k_default_address)}},
      .action = serve,
  };
}

} // namespace tresor::server
