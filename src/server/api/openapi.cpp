#include "server/api/openapi.hpp"

#include "base/version.hpp"
#include "server/api/json.hpp"
#include "server/api/query.hpp"

namespace tresor::server {
namespace {

constexpr std::string_view k_components = R"({
"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
"schemas": {
  "Rows": {"type": "array", "items": {"type": "object",
    "description": "One row. Amounts are integers in base units, and null is unknown.",
    "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}},
  "Annotated": {"type": "object", "required": ["rows", "columns", "totals", "notes", "has_more"], "properties": {
    "rows": {"$ref": "#/components/schemas/Rows"},
    "columns": {"type": "array", "items": {"type": "object", "properties": {"key": {"type": "string"},
      "heading": {"type": "string"}, "type": {"type": "string"}, "is_detail": {"type": "boolean"}}}},
    "totals": {"$ref": "#/components/schemas/Rows"},
    "notes": {"type": "array", "items": {"type": "string"}},
    "has_more": {"type": "boolean"}}}},
"responses": {
  "Report": {"description": "The report",
    "headers": {
      "Link": {"description": "The next page, if there may be one", "schema": {"type": "string"}},
      "X-Total-Count": {"description": "The rows of all pages, if they were counted", "schema": {"type": "integer"}}},
    "content": {"text/csv": {"schema": {"type": "string"}}, "application/json": {"schema": {"oneOf": [
      {"$ref": "#/components/schemas/Rows"}, {"$ref": "#/components/schemas/Annotated"}]}}}},
  "Refusal": {"description": "400 a wrong call, 401 no credentials, 403 not allowed, 422 no answer, 429 busy",
    "content": {"application/json": {"schema": {"type": "object", "required": ["error"],
      "properties": {"error": {"type": "string"}}}}}}}})";

constexpr std::string_view k_report_responses =
    R"({"200": {"$ref": "#/components/responses/Report"}, "4XX": {"$ref": "#/components/responses/Refusal"}})";

std::string schema_of(const Option& option) {
  using enum Option::Shape;
  if (option.shape == flag) {
    return R"({"type":"boolean"})";
  }
  NamedTexts one = {{"type", json_string(option.placeholder == "N" ? "integer" : "string")}};
  if (!option.choices.empty()) {
    one.emplace_back("enum", json_strings(option.choices));
  }
  const bool is_single = option.shape == value || option.shape == word;
  return json_object(is_single ? one : NamedTexts{{"type", json_string("array")}, {"items", json_object(one)}});
}

std::string report_path(const Command& command) {
  std::vector<std::string> parameters;
  for (const Option& option : parameters_of(command)) {
    parameters.push_back(json_object({{"name", json_string(option.name)},
                                      {"in", json_string("query")},
                                      {"description", json_string(option.help)},
                                      {"required", fmt::to_string(option.is_required)},
                                      {"schema", schema_of(option)}}));
  }
  std::string id = command.name;
  std::ranges::replace(id, ' ', '-');
  return json_object({{"get", json_object({{"operationId", json_string(id)},
                                           {"summary", json_string(command.summary)},
                                           {"description", json_string(command.details)},
                                           {"parameters", json_array(parameters)},
                                           {"responses", std::string(k_report_responses)}})}});
}

std::string plain_path(std::string_view summary, bool needs_credentials) {
  return fmt::format(R"({{"get":{{"summary":"{0}",{1}"responses":{{"200":{{"description":"{0}"}}}}}}}})", summary,
                     needs_credentials ? "" : R"("security":[],)");
}

} // namespace

std::string openapi_description(std::span<const Command> commands) {
  NamedTexts paths;
  for (const Command& command : commands) {
    paths.emplace_back(route_of(command), report_path(command));
  }
  paths.emplace_back("/api/v1/session", plain_path("Who asks, what they may ask for, and the age of the data", true));
  paths.emplace_back("/metrics", plain_path("Metrics for Prometheus", true));
  paths.emplace_back("/healthz", plain_path("Whether the server can read its store", false));
  return json_object({{"openapi", json_string("3.1.0")},
                      {"info", json_object({{"title", json_string("tresor")}, {"version", json_string(version())}})},
                      {"security", R"([{"token":[]}])"},
                      {"paths", json_object(paths)},
                      {"components", std::string(k_components)}});
}

} // namespace tresor::server
