#include "server/api/json.hpp"

#include "base/json_writer.hpp"

#include <fmt/ranges.h>

namespace tresor::server {

std::string json_string(std::string_view text) {
  JsonWriter json;
  json.text("", text);
  return json.str();
}

std::string json_strings(const std::vector<std::string>& texts) {
  std::vector<std::string> elements(texts.size());
  std::ranges::transform(texts, elements.begin(), json_string);
  return json_array(elements);
}

std::string json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ","));
}

std::string json_object(const NamedTexts& members) {
  std::string json = "{";
  for (const auto& [name, value] : members) {
    json += fmt::format("{}{}:{}", json.size() > 1 ? "," : "", json_string(name), value);
  }
  return json + "}";
}

Response error_response(int status, std::string_view cause) {
  Response response{.status = status, .body = json_object({{"error", json_string(cause)}}) + "\n"};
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
