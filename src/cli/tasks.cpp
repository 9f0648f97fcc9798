#include "cli/tasks.hpp"

#include "base/text.hpp"
#include "cli/parser.hpp"

namespace tresor::cli {
namespace {

struct Task {
  std::string_view title;
  std::string_view commands;
};

constexpr auto k_tasks = std::to_array<Task>({
    {"Your own jobs and budgets", "me why seff job advise"},
    {"Who used what, and how well", "usage jobs stats efficiency waits demand report notify"},
    {"Hardware, outages and cost", "utilization capacity nodes features condo outages goodput cost"},
    {"Budgets and invoices; faculties and people", "bank org"},
    {"Getting data in, and taking it out again", "sync import imports undo forget"},
    {"Checking the figures and the store", "status doctor reconcile verify backup"},
    {"Sharing; in place of Slurm's commands", "serve export sql sacct sreport sbank"},
    {"Looking up names; setting up a shell", "names periods fields completion manual"},
});

} // namespace

std::vector<TaskCommands> group_by_task(std::span<const commands::Command> commands) {
  std::vector<const commands::Command*> unlisted;
  for (const auto& [name, command] : commands_in_group(commands, "")) {
    unlisted.push_back(command);
  }
  std::vector<TaskCommands> groups;
  for (const Task& task : k_tasks) {
    groups.push_back({.title = task.title});
    for (const std::string_view name : words(task.commands)) {
      if (const auto found = std::ranges::find(unlisted, name, &commands::Command::name); found != unlisted.end()) {
        groups.back().commands.push_back(*found);
        unlisted.erase(found);
      }
    }
  }
  if (!unlisted.empty()) {
    groups.push_back({.title = "Other", .commands = unlisted});
  }
  return groups;
}

std::string commands_by_task(std::span<const commands::Command> commands) {
  std::string text;
  for (const TaskCommands& task : group_by_task(commands)) {
    text += fmt::format("{}\n  ", task.title);
    for (const commands::Command* command : task.commands) {
      text += "  " + command->name;
    }
    text += '\n';
  }
  return text;
}

} // namespace tresor::cli
