#include "cli/run.hpp"

#include "base/error.hpp"
#include "cli/manual.hpp"
#include "cli/parser.hpp"
#include "output/console.hpp"
#include "output/table_writer.hpp"

#include <algorithm>
#include <cstdlib>

#include <unistd.h>

namespace tresor {
namespace {

using Words = std::vector<std::string>;

OutputStyle style_of(const Arguments& arguments) {
  const auto format = arguments.value("format");
  const auto unit = arguments.value("unit");
  const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return {.format = format == "json"  ? OutputFormat::json
                    : format == "csv" ? OutputFormat::csv
                                      : OutputFormat::table,
          .unit_seconds = unit == "seconds"   ? 1
                          : unit == "minutes" ? k_minute
                                              : k_hour,
          .is_terminal = is_terminal,
          .has_colour = is_terminal && (no_colour == nullptr || *no_colour == '\0') &&
                        (terminal == nullptr || std::string_view(terminal) != "dumb")};
}

// --store may come before the command.
std::optional<std::string> take_leading_store(Words& words) {
  constexpr std::string_view k_joined = "--store=";
  std::optional<std::string> store;
  if (words.size() > 1 && words[0] == "--store") {
    store = words[1];
    words.erase(words.begin(), words.begin() + 2);
  } else if (!words.empty() && words[0].starts_with(k_joined)) {
    store = words[0].substr(k_joined.size());
    words.erase(words.begin());
  }
  return store;
}

int run_command(const std::vector<Command>& commands, Words words, const std::optional<std::string>& store) {
  const auto [command, arguments, text_to_print] = parse_command_line(commands, std::move(words));
  if (command == nullptr) {
    write_output(text_to_print);
    return 0;
  }
  Context context(arguments.has("store") ? arguments.value("store") : store);
  const OutputStyle style = style_of(arguments);
  // A command with both has a form of its own for people.
  if (command->action && (!command->report || style.format == OutputFormat::table)) {
    command->action(context, arguments);
  } else {
    // A check that failed must not pass because its reader has left.
    const auto write = [&](std::string_view text) {
      if (!offer_output(text)) {
        std::quick_exit(context.exit_code());
      }
    };
    const auto writer =
        make_table_writer(style, write, [](std::string_view note) { write_message(fmt::format("note: {}", note)); });
    command->report(context, arguments, *writer);
    writer->finish();
  }
  return context.exit_code();
}

} // namespace

int run_program(Words words, std::vector<Command> commands, std::span<const DropIn> drop_ins) try {
  const std::string started_as = words.empty() ? "" : Path(words[0]).filename().string();
  if (std::ranges::contains(drop_ins, started_as, &DropIn::name)) {
    words[0] = started_as;
  } else if (!words.empty()) {
    words.erase(words.begin());
  }
  const std::optional<std::string> store = take_leading_store(words);
  for (const DropIn& drop_in : drop_ins) {
    if (!words.empty() && words[0] == drop_in.name) {
      Context context(store);
      const std::span arguments = std::span(words).subspan(1);
      return drop_in.run != nullptr ? drop_in.run(arguments, [&] { return context.site(); })
                                    : drop_in.run_in_store(arguments, context.store_directory(), context.settings());
    }
    commands.push_back({.name = std::string(drop_in.name),
                        .summary = std::string(drop_in.summary),
                        .details = fmt::format("'tresor {} --help' lists its options.", drop_in.name),
                        .action = [](Context&, const Arguments&) {}});
  }
  add_manual_commands(commands);
  return run_command(commands, std::move(words), store);
} catch (const std::bad_alloc&) {
  write_message("tresor: out of memory");
  return 1;
} catch (const std::exception& problem) {
  write_message(fmt::format("tresor: {}", problem.what()));
  return dynamic_cast<const CallError*>(&problem) != nullptr ? 2 : 1;
}

} // namespace tresor
