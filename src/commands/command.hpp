// A command is defined once, as data, and the command line and the HTTP API are both made from that.
#pragma once

#include "base/settings.hpp"
#include "base/table.hpp"
#include "usage/selection.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tresor {

struct Option {
  enum class Shape {
    flag,
    value,
    list,     // May be repeated, and each value is split at commas.
    repeated, // May be repeated.
    word,     // One positional argument.
    words,    // All remaining positional arguments.
  };

  std::string name; // Without dashes.
  Shape shape = Shape::value;
  std::string placeholder;
  std::string help;
  std::vector<std::string> choices; // Empty if any value will do.
  bool is_required = false;
  bool is_local = false; // Names a file or the like, so the HTTP API does not offer it.
  char letter = 0;       // The short form.
};

class Arguments {
public:
  // Throws CallError for a value that is none of the option's choices. A flag takes any value.
  void add(const Option& option, std::string_view value);

  bool has(std::string_view name) const { return m_values.contains(name); }
  std::optional<std::string> value(std::string_view name) const;
  std::vector<std::string> list(std::string_view name) const;

  // Throws CallError unless it is a whole number of at least 0.
  std::optional<int64_t> number(std::string_view name) const;

private:
  std::map<std::string, std::vector<std::string>, std::less<>> m_values;
};

// Where a command runs. The store and the settings are opened on first use.
class Context {
public:
  // Without a directory: TRESOR_STORE, else the XDG data folder.
  explicit Context(const std::optional<std::string>& store = std::nullopt);

  const Path& store_directory() const { return m_store_directory; }
  Snapshot& snapshot();

  // From the file in TRESOR_SETTINGS, else tresor.toml in the store.
  const Settings& settings();
  Site site() { return {snapshot(), settings()}; }

  // For a report that ran but wants a failing exit code, such as doctor --strict.
  void set_exit_code(int code) { m_exit_code = code; }
  int exit_code() const { return m_exit_code; }

private:
  Path m_store_directory;
  std::unique_ptr<Snapshot> m_snapshot;
  std::optional<Settings> m_settings;
  int m_exit_code = 0;
};

struct Command {
  std::string name; // Two words for a subcommand: "bank balance". With neither function below, it is such a group.
  std::string summary;
  std::string details; // Shown by --help, and ending in examples.
  std::vector<Option> options;

  // A report changes nothing and gives a table. It gets --format and --unit, and a route in the HTTP API.
  std::function<void(Context& context, const Arguments& arguments, TableSink& table)> report;

  // Anything else prints for itself.
  std::function<void(Context& context, const Arguments& arguments)> action;
};

// The filters and the window that every report takes, after the options given.
std::vector<Option> with_selection_options(std::vector<Option> options);
Selection selection_from(const Arguments& arguments);

// --by, with the names of the dimensions in its help.
Option grouping_option();

// In the order of --help.
std::vector<Command> all_commands();

} // namespace tresor
