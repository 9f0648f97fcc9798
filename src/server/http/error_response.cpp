#include "base/json_writer.hpp"
#include "server/http/http.hpp"

namespace tresor::server {

Response error_response(int status, std::string_view cause) {
  JsonWriter json;
  json.object("", [&] { json.text("error", cause); });
  Response response{.status = status, .body = json.str() + "\n"};
  if (status == 401) {
    response.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"tresor\"");
  } else if (status == 405) {
    response.headers.emplace_back("Allow", "GET, HEAD");
  } else if (status == 429) {
    response.headers.emplace_back("Retry-After", "2");
  }
  return response;
}

} // namespace tresor::server
