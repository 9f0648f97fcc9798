#include "cli/manual.hpp"

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/completion.hpp"
#include "cli/parser.hpp"
#include "cli/tasks.hpp"
#include "output/escape.hpp"

#include <fmt/ranges.h>

namespace tresor::cli {
namespace {

constexpr auto k_overview = R"(.SH SYNOPSIS
.B tresor
.RB [ \-\-store
.IR DIR ]
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
tresor tells who used what on a Slurm cluster, on which hardware, and what is left of their budget.
It reads what Slurm records into a store of its own, and never writes to Slurm's database.
Results go to standard output, and progress, notes and errors to standard error.
.SH COMMANDS
{}.SH ENVIRONMENT
.TP
.B TRESOR_STORE
The store, unless \fB\-\-store\fR names it. By default \fI~/.local/share/tresor\fR, or \fItresor\fR in \fBXDG_DATA_HOME\fR.
.TP
.B TRESOR_SERVER
A server to ask in place of reading a store: unix:\fIPATH\fR or http://\fIHOST\fR:\fIPORT\fR.
By default that in \fI/etc/tresor/client.toml\fR, unless a store is named.
.TP
.B TRESOR_SETTINGS
The site's settings. By default \fItresor.toml\fR in the store.
.TP
.B TRESOR_NOW
A local time that replaces the clock.
.TP
.B TZ
The zone of a cluster's times at its first import.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I /var/lib/tresor
The store of the systemd units \fBtresor\-sync.timer\fR and \fBtresor\-serve.service\fR.
.TP
.IR /etc/tresor/sync.env ", " /etc/tresor/serve.env
Their options and secrets.
.TP
.I /etc/tresor/client.toml
The server that this host's users ask.
.SH EXAMPLES
.EX
tresor sync \-\-sacct \-\-scontrol
tresor usage \-\-by account,month
tresor report \-\-period last\-month \-o report.html
.EE
.SH EXIT STATUS
0 for success, 1 for a refusal or failure, 2 for a wrong call.
.SH SEE ALSO
.BR sacct (1),
.BR sreport (1),
and the manual, which starts at \fIshare/doc/tresor/docs/start.md\fR in the installation.
)";

// Escapes one line of text for roff.
std::string escaped(std::string_view text) {
  const std::string line = output::escape_characters(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}});
  return text.starts_with('.') ? "\\&" + line : line;
}

std::string page_name(std::string_view command_name) {
  std::string name = command_name.empty() ? "tresor" : fmt::format("tresor {}", command_name);
  std::ranges::replace(name, ' ', '-');
  return name;
}

std::string heading(std::string_view command_name, std::string_view summary) {
  const std::string name = page_name(command_name);
  return fmt::format(".TH {} 1 \"\" \"tresor {}\" \"tresor's manual\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n", upper(name),
                     version(), escaped(name), escaped(summary));
}

std::string list_entry(const commands::Command& command) {
  return fmt::format(".TP\n.BR {} (1)\n{}\n", escaped(page_name(command.name)), escaped(command.summary));
}

std::string list_by_task(std::span<const commands::Command> commands) {
  std::string text;
  for (const TaskCommands& task : group_by_task(commands)) {
    text += fmt::format(".SS {}\n", escaped(task.title));
    for (const commands::Command* command : task.commands) {
      text += list_entry(*command);
    }
  }
  return text;
}

std::string list_of_commands(std::span<const commands::Command> commands, std::string_view group) {
  std::string text;
  for (const auto& [word, command] : commands_in_group(commands, group)) {
    text += list_entry(*command);
  }
  return text;
}

// The text of --help is prose, in which indented lines are examples and tables that keep their shape.
std::string details(std::string_view text) {
  std::string page;
  bool is_literal = false;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(' ') != is_literal) {
      is_literal = !is_literal;
      page += is_literal ? ".EX\n" : ".EE\n";
    }
    if (line == "Examples:" || line == "Example:") {
      page += ".SH EXAMPLES";
    } else {
      page += line.empty() ? ".PP" : escaped(line);
    }
    page += '\n';
  }
  return page + (is_literal ? ".EE\n" : "");
}

// What stands for the option's value: FILE, or bash|zsh.
std::string value_name(const commands::Option& option) {
  if (!option.placeholder.empty()) {
    return option.placeholder;
  }
  return option.choices.empty() ? upper(option.name) : fmt::to_string(fmt::join(option.choices, "|"));
}

std::string command_page(std::span<const commands::Command> commands, const commands::Command& command) {
  using enum commands::Option::Shape;
  const std::string subcommands = list_of_commands(commands, command.name);
  std::string synopsis = subcommands.empty() ? "[\\fIOPTIONS\\fR]" : "\\fICOMMAND\\fR [\\fIOPTIONS\\fR]";
  std::string options;
  for (const commands::Option& option :
       subcommands.empty() ? command_line_options(command) : std::vector<commands::Option>()) {
    std::string term = fmt::format("\\fI{}\\fR", escaped(value_name(option)));
    if (option.shape == word || option.shape == words) {
      synopsis += option.is_required ? fmt::format(" {}", term) : fmt::format(" [{}]", term);
    } else {
      const std::string letter = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "";
      term = fmt::format("\\fB{}\\fR{}", escaped(fmt::format("{}--{}", letter, option.name)),
                         option.shape == flag ? "" : fmt::format(" {}", term));
    }
    options += fmt::format(".TP\n{}\n{}\n", term, escaped(option.help));
  }
  return fmt::format(
      "{}.SH SYNOPSIS\n\\fBtresor {}\\fR {}\n.SH {}\n{}{}.SH DESCRIPTION\n{}.\n.PP\n{}.SH SEE ALSO\n.BR tresor (1)\n",
      heading(command.name, command.summary), escaped(command.name), synopsis,
      subcommands.empty() ? "OPTIONS" : "COMMANDS", options, subcommands, escaped(command.summary),
      details(command.details));
}

// A man page holds no data of the store, so everyone may read it.
void write_page(const Path& path, std::string_view text) {
  AtomicFile file(path, {.mode = 0644});
  file.write(text);
  file.commit();
}

void write_manual(std::span<const commands::Command> commands, const Path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    throw Error("cannot create {}: {}", in_quotes(folder.string()), problem.message());
  }
  write_page(folder / "tresor.1", heading("", "exact accounting and budgets for Slurm clusters") +
                                      fmt::format(k_overview, list_by_task(commands)));
  for (const commands::Command& command : commands) {
    write_page(folder / (page_name(command.name) + ".1"), command_page(commands, command));
  }
}

} // namespace

void add_manual_commands(std::vector<commands::Command>& commands) {
  using enum commands::Option::Shape;
  commands.push_back(
      {.name = "completion",
       .summary = "Print the completion script for a shell",
       .details = "The packages install both scripts.\n\nExamples:\n  source <(tresor completion bash)\n"
                  "  tresor completion zsh > ~/.zfunc/_tresor",
       .options =
           {{.name = "shell", .shape = word, .help = "The shell", .choices = {"bash", "zsh"}, .is_required = true}},
       .action = [&commands](access::Context& context, const commands::Arguments& arguments) {
         context.console().write(arguments.value("shell") == "bash" ? bash_completion(commands)
                                                                    : zsh_completion(commands));
         return commands::Outcome::success;
       }});
  commands.push_back(
      {.name = "manual",
       .summary = "Write a man page for each command",
       .details = "The packages install these pages.\n\nExamples:\n  tresor manual ~/.local/share/man/man1",
       .options = {{.name = "folder",
                    .shape = word,
                    .placeholder = "DIR",
                    .help = "Where the pages go",
                    .is_required = true,
                    .is_local = true}},
       .action = [&commands](access::Context& /*context*/, const commands::Arguments& arguments) {
         write_manual(commands, *arguments.value("folder"));
         return commands::Outcome::success;
       }});
}

} // namespace tresor::cli
