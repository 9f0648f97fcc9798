#include "cli/run.hpp"

#include "base/error.hpp"
#include "cli/manual.hpp"
#include "cli/parser.hpp"
#include "commands/run_report.hpp"
#include "compat/drop_ins.hpp"
#include "output/column_choice.hpp"
#include "output/table_writer.hpp"

#include <algorithm>

namespace tresor::cli {
namespace {

using Words = std::vector<std::string>;

output::OutputStyle style_of(const access::Context& context, const commands::Arguments& arguments) {
  const Environment& environment = context.environment();
  const bool is_terminal = context.console().is_terminal();
  return {.format = output::output_format_named(arguments.value("format").value_or("table")),
          .unit_seconds = output::seconds_of_unit(arguments.value("unit").value_or("hours")),
          .is_terminal = is_terminal,
          .has_colour = is_terminal && !environment.non_empty("NO_COLOR") && environment.get("TERM") != "dumb"};
}

// --store may come before the command.
void take_leading_store(Words& words, commands::Arguments& arguments) {
  constexpr std::string_view k_joined = "--store=";
  while (!words.empty()) {
    if (words.size() > 1 && words[0] == "--store") {
      arguments.add(store_option(), words[1]);
      words.erase(words.begin(), words.begin() + 2);
    } else if (words[0].starts_with(k_joined)) {
      arguments.add(store_option(), words[0].substr(k_joined.size()));
      words.erase(words.begin());
    } else {
      return;
    }
  }
}

access::Context process_context(const std::optional<std::string>& store) {
  const Environment environment = Environment::of_process();
  return {access::StoreLocation::find(store, environment), access::Caller::of_process(), environment,
          output::standard_console()};
}

commands::Outcome run_command(access::Context& context, const commands::Command& command,
                              const commands::Arguments& arguments) {
  const output::OutputStyle style = style_of(context, arguments);
  // A command with both has a form of its own for people.
  if (command.action &&
      (!command.report || (style.format == output::OutputFormat::table && !arguments.has("columns")))) {
    if (command.audience != access::Audience::job_owners) {
      context.require_admin(command.name);
    }
    return command.action(context, arguments);
  }
  output::Console& console = context.console();
  const auto writer = output::make_table_writer(
      style, [&](std::string_view text) { command.is_check ? console.write(text) : console.write_listing(text); },
      [&](std::string_view note) { console.message(fmt::format("note: {}", note)); });
  output::ColumnChoice table(arguments.list("columns"), *writer);
  const commands::Outcome outcome = commands::run_report(context, command, arguments, table);
  writer->finish();
  return outcome;
}

} // namespace

int run_program(Words words, std::vector<commands::Command> commands) try {
  const std::span<const compat::DropIn> drop_ins = compat::all_drop_ins();
  const std::string started_as = words.empty() ? "" : Path(words[0]).filename().string();
  if (std::ranges::contains(drop_ins, started_as, &compat::DropIn::name)) {
    words[0] = started_as;
  } else if (!words.empty()) {
    words.erase(words.begin());
  }
  commands::Arguments leading;
  take_leading_store(words, leading);
  for (const compat::DropIn& drop_in : drop_ins) {
    if (!words.empty() && words[0] == drop_in.name) {
      access::Context context = process_context(leading.value("store"));
      return compat::run_drop_in(context, drop_in, std::span(words).subspan(1));
    }
    commands.push_back(
        {.name = std::string(drop_in.name),
         .summary = std::string(drop_in.summary),
         .details = fmt::format("'tresor {} --help' lists its options.", drop_in.name),
         .action = [](access::Context&, const commands::Arguments&) { return commands::Outcome::success; }});
  }
  add_manual_commands(commands);
  auto [command, arguments, text_to_print] = parse_command_line(commands, std::move(words));
  if (command == nullptr) {
    output::standard_console().write(text_to_print);
    return 0;
  }
  if (const auto store = leading.value("store")) {
    arguments.add(store_option(), *store);
  }
  access::Context context = process_context(arguments.value("store"));
  return std::to_underlying(run_command(context, *command, arguments));
} catch (const output::OutputClosed&) {
  return 0;
} catch (const std::bad_alloc&) {
  output::standard_console().message("tresor: out of memory");
  return 1;
} catch (const std::exception& problem) {
  output::standard_console().message(fmt::format("tresor: {}", problem.what()));
  return dynamic_cast<const CallError*>(&problem) != nullptr ? 2 : 1;
}

} // namespace tresor::cli
