// A command's options as the parameters of an address.
#pragma once

#include "commands/command.hpp"
#include "output/table_writer.hpp"
#include "server/http/http.hpp"

namespace tresor::server {

constexpr std::string_view k_api_root = "/api/v1/";

// The reports that can do without a local option, which are all that the API offers.
std::vector<commands::Command> api_commands();

// /api/v1/bank/balance
std::string route_of(const commands::Command& command);

// The command's own options that are not local, then format, columns, unit, limit and offset.
std::vector<commands::Option> parameters_of(const commands::Command& command);

struct Query {
  commands::Arguments arguments;
  output::OutputStyle style{.format = output::OutputFormat::json};
  std::vector<std::string> columns; // All, if empty.
  bool is_annotated = false;        // The rows come in an object, with columns, totals and notes.

  // The page as asked for.
  int64_t offset = 0;
  std::optional<int64_t> limit;

  // A command with its own --offset or --limit need not make the rows outside the page.
  bool command_applies_offset = false;
  bool command_applies_limit = false;
};

// Throws CallError for a parameter that is unknown, local, repeated or missing.
Query parse_query(const commands::Command& command, const commands::NamedTexts& parameters);

// The parameters of the next page, as ?name=value&...
std::string next_page(const Query& query, const commands::NamedTexts& parameters);

} // namespace tresor::server
