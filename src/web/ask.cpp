#include "web/ask.hpp"

#include "web/query.hpp"

namespace tresor::web {

void ask(Visit& visit, std::string_view command, const NamedTexts& parameters, TableSink& table) {
  static const std::vector<Command> k_commands = api_commands();
  const auto found = std::ranges::find(k_commands, command, &Command::name);
  if (found == k_commands.end()) {
    throw std::logic_error(fmt::format("there is no report {}", command));
  }
  visit.run(*found, parse_query(*found, parameters).arguments, table);
}

Table ask(Visit& visit, std::string_view command, const NamedTexts& parameters) {
  Table table;
  ask(visit, command, parameters, table);
  return table;
}

std::optional<int64_t> number_at(const Table& table, size_t row, std::string_view key) {
  const int64_t* number = std::get_if<int64_t>(&table.at(row, key));
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::string text_at(const Table& table, size_t row, std::string_view key) {
  const Value& value = table.at(row, key);
  return value == Value() ? "unknown"
                          : cell_text(value, std::ranges::find(table.columns(), key, &Column::key)->type, k_hour);
}

} // namespace tresor::web
