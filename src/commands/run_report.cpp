#include "commands/run_report.hpp"

#include "commands/bank/member_table.hpp"
#include "commands/bank/own_projects.hpp"
#include "output/table_writer.hpp"

namespace tresor::commands {
namespace {

Arguments with_projects(const Command& command, const Arguments& arguments, const std::set<std::string>& projects) {
  Arguments narrowed;
  for (const Option& option : command.options) {
    const bool is_project = option.name == "project";
    for (const std::string& value :
         is_project ? std::vector(projects.begin(), projects.end()) : arguments.list(option.name)) {
      narrowed.add(option, value);
    }
  }
  return narrowed;
}

Outcome report_own_projects(access::Context& context, const Command& command, const Arguments& arguments,
                            TableSink& table) {
  access::Context unrestricted = context.unrestricted();
  const access::OwnProjects own = own_projects(context, unrestricted, arguments.list("project"));
  const std::set<std::string> asked(std::from_range, arguments.list("project"));
  // The command would take an empty list of projects to mean all of them.
  if (own.visible.empty()) {
    table.columns(std::to_array<Column>({{"project", "Project"}}));
    table.note("You belong to no project.");
    return Outcome::success;
  }
  const std::set<std::string>& projects = asked.empty() ? own.visible : asked;
  const std::string& user = context.permissions().user();
  MemberTable filter(user, own.coordinated, table);
  // A note that came only with hidden rows would tell when that member ran jobs.
  if (std::ranges::any_of(arguments.list("user"), [&](const std::string& other) { return other != user; }) &&
      !std::ranges::includes(own.coordinated, projects)) {
    filter.note_hidden_rows();
  }
  return command.report(unrestricted, with_projects(command, arguments, projects), filter);
}

template <typename Item>
const Item& item_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  if (found == items.end()) {
    throw std::logic_error(fmt::format("there is no report or option {}", name));
  }
  return *found;
}

} // namespace

bool may_run(access::Context& context, const Command& command) {
  return command.audience != access::Audience::administrators || context.is_admin();
}

Outcome run_report(access::Context& context, const Command& command, const Arguments& arguments, TableSink& table) {
  if (command.audience == access::Audience::administrators) {
    context.require_admin(command.name);
  }
  if (command.audience == access::Audience::project_members && !context.is_admin()) {
    return report_own_projects(context, command, arguments, table);
  }
  return command.report(context, arguments, table);
}

void run_report(access::Context& context, std::string_view command, const NamedTexts& options, TableSink& table) {
  static const std::vector<Command> k_commands = all_commands();
  const Command& found = item_named(k_commands, command);
  Arguments arguments;
  for (const auto& [name, value] : options) {
    arguments.add(item_named(found.options, name), value);
  }
  run_report(context, found, arguments, table);
}

Table run_report(access::Context& context, std::string_view command, const NamedTexts& options) {
  Table table;
  run_report(context, command, options, table);
  return table;
}

std::optional<int64_t> number_at(const Table& table, size_t row, std::string_view key) {
  const int64_t* number = std::get_if<int64_t>(&table.at(row, key));
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::string text_at(const Table& table, size_t row, std::string_view key) {
  const Value& value = table.at(row, key);
  return value == Value()
             ? "unknown"
             : output::cell_text(value, std::ranges::find(table.columns(), key, &Column::key)->type, k_hour);
}

} // namespace tresor::commands
