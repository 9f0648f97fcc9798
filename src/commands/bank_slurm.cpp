// The commands between the bank and Slurm's limits.
#include "bank/postings/grants.hpp"
#include "bank/slurm_limits/push.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "commands/bank_support.hpp"
#include "commands/registry.hpp"
#include "sources/assoc_mgr.hpp"

namespace tresor {
namespace {

bank::Controller ask_controller() {
  bank::Controller controller;
  const std::string configuration = output_of({{"scontrol", "show", "config"}});
  for (const std::string_view line : split(configuration, '\n')) {
    if (const auto [key, setting] = split_once(line, '='); !trim(setting).empty()) {
      controller.configuration.set(trim(key), trim(setting));
    }
  }
  const std::string qos = output_of({{"sacctmgr", "-nP", "show", "qos", "format=Name,Flags,UsageFactor"}});
  for (const std::string_view line : split(qos, '\n')) {
    if (const std::vector<std::string_view> cells = split(trim(line), '|'); cells.size() == 3) {
      controller.qos.push_back({.name = std::string(cells[0]),
                                .flags = lower(cells[1]).contains("nodecay") ? Qos::k_no_decay : 0,
                                .usage_factor = std::string(cells[2])});
    }
  }
  const CommandLine counters{{"scontrol", "-o", "show", "assoc_mgr", "flags=assoc,qos"}};
  Input input = Input::of_text(shell_text(counters.words), output_of(counters));
  controller.counters = parse_assoc_mgr(input, [&](int64_t line, std::string_view /*record*/, std::string_view cause) {
                          throw Error("{}, line {}: {}", input.name(), line, cause);
                        }).counters;
  return controller;
}

// Commands that are only printed may also be made on a machine without Slurm.
bank::Controller find_controller(Console& console, const bank::Bank& bank, bool will_apply) {
  try {
    return ask_controller();
  } catch (const Error& error) {
    auto imported = will_apply ? std::nullopt : imported_controller(bank);
    if (!imported) {
      throw Error("cannot ask Slurm for its counters: {}", error.what());
    }
    console.message(fmt::format("Using the imported configuration and counters, which may be old: {}", error.what()));
    return std::move(*imported);
  }
}

// Prints last, so that a failure to print cannot leave a limit unrecorded.
void apply_limits(Context& context, const bank::PushPlan& plan) {
  bank::Posting applied;
  std::string commands;
  size_t count = 0;
  for (const bank::LimitChange& change : plan.changes) {
    try {
      output_of({change.command});
    } catch (const Error& error) {
      context.console().message(fmt::format("Not applied: {}", error.what()));
      continue;
    }
    commands += shell_text(change.command) + '\n';
    applied.lines.append_range(change.lines);
    ++count;
  }
  try {
    post_to_bank(context, {"push"}, [&](const bank::Bank& /*bank*/) { return applied; });
  } catch (const Error&) {
    context.console().write(commands);
    throw;
  }
  context.console().write(commands);
  if (count < plan.changes.size()) {
    throw Error("applied {} of {}, as printed; run the push again when the cause is mended", count,
                counted(std::ssize(plan.changes), "command"));
  }
  context.console().message(fmt::format("Applied {}.", counted(std::ssize(plan.changes), "command")));
}

Outcome push_limits(Context& context, const Arguments& arguments) {
  const bank::Bank bank = open_bank(context);
  const bank::ProjectFilter filter = project_filter(arguments);
  Instant seen = k_dawn;
  for (const bank::Budget* budget : bank.budgets(filter)) {
    seen = std::max(seen, bank.known_until(*budget->project));
  }
  if (bank.budgets(filter).empty()) {
    context.console().message("There is no grant to push.");
    return Outcome::success;
  }
  require_fresh(bank, seen);

  const bank::PushPlan plan = plan_push(bank, filter, find_controller(context.console(), bank, arguments.has("apply")));
  context.console().messages(plan.notes);
  context.console().messages(plan.refusals);
  if (plan.changes.empty()) {
    context.console().message(plan.refusals.empty() ? "Slurm's limits are already right." : "Nothing was changed.");
  } else if (arguments.has("apply")) {
    apply_limits(context, plan);
  } else {
    for (const bank::LimitChange& change : plan.changes) {
      context.console().write(shell_text(change.command) + '\n');
    }
    context.console().message("Nothing was changed; add --apply to run this.");
  }
  return success_if(plan.refusals.empty());
}

Command bank_push_command() {
  using enum Option::Shape;
  std::vector<Option> options = with_project_options({{"apply", flag, "", "Run the commands"}});
  std::erase_if(options, [](const Option& option) { return option.name == "cluster"; });
  return {"bank push",
          "Set Slurm's limits to what the bank has left",
          R"(Asks scontrol and sacctmgr for the counters, and prints the commands that set each project's GrpTRESMins
to its counter plus what remains. Other limits stay as they are. It refuses where the counter decays,
where limits are not enforced, and when the store's jobs are stale. Run it after every
sync: only a push tells Slurm of a deposit, a refund or an expiry.

Examples:
  tresor bank push
  tresor bank push chem --apply)",
          options,
          nullptr,
          push_limits};
}

Command bank_adopt_command() {
  using enum Option::Shape;
  const auto decide = [](const bank::Bank& bank, const Arguments& arguments) {
    return adopt(bank, project_filter(arguments), window_from(bank, arguments));
  };
  Command command = posting_command(
      {"bank adopt", "Open projects from Slurm's existing limits",
       R"(Opens a project for each account and QOS with a GrpTRESMins limit that has none. Where the output of
'scontrol show assoc_mgr' has been imported, it is granted the room that Slurm still had. Otherwise,
and with --from, it is granted the whole limit and charged for its jobs since the start.

Examples:
  scontrol show assoc_mgr | tresor import --as-of now -
  tresor bank adopt --to 2026-01-01 --dry-run
  tresor bank adopt --period 2025 --qos p2025-17)",
       with_window_options({{"account", list, "NAME", "Only these accounts"},
                            {"qos", list, "NAME", "Only these QOS"},
                            {"cluster", list, "NAME", "Only these clusters"},
                            {"dry-run", flag, "", "Show what would be posted"}},
                           "the grants")},
      decide);
  command.action = [decide, post = command.action](Context& context, const Arguments& arguments) {
    if (!arguments.has("dry-run")) {
      return post(context, arguments);
    }
    const bank::Bank bank = open_bank(context);
    const bank::Posting posting = decide(bank, arguments);
    for (const JournalLine& line : posting.lines) {
      context.console().write(printable(fmt::format("{}: {}", line.project, bank::describe(line, bank.zone()))) + '\n');
    }
    context.console().messages(posting.notes);
    return Outcome::success;
  };
  return command;
}

} // namespace

std::vector<Command> bank_slurm_commands() {
  return {bank_push_command(), bank_adopt_command()};
}

} // namespace tresor
