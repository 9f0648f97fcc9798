#include "bank/erasure.hpp"
#include "base/text.hpp"
#include "commands/registry.hpp"
#include "commands/removal/closed_months.hpp"
#include "ingest/erasure.hpp"
#include "store/catalogue/layout.hpp"

#include <fmt/ranges.h>

namespace tresor::commands {
namespace {

constexpr size_t k_most_names_shown = 50;

// Throws unless the person agrees. The question is made only if it is asked.
void require_consent(access::Context& context, const Arguments& arguments,
                     const std::function<std::string()>& question) {
  if (arguments.has("yes")) {
    return;
  }
  output::Console& console = context.console();
  const std::string text = question();
  if (!console.is_input_terminal()) {
    throw CallError("{}\nThis cannot be undone. Add --yes to go ahead", text);
  }
  console.message(text + "\nThis cannot be undone. Type yes to go ahead.");
  std::array<char, 64> line{};
  const std::string answer = lower(trim({line.data(), console.read(line.data(), line.size())}));
  if (answer != "yes" && answer != "y") {
    throw Error("nothing was changed");
  }
}

Outcome forget_cluster(access::Context& context, const Arguments& arguments) {
  const Path& directory = context.store_directory();
  const std::string name = *arguments.value("name");
  const auto describe = [&](const store::Snapshot& snapshot) {
    const store::Cluster& cluster = snapshot.cluster(name);
    return fmt::format("cluster {} with its {}", printable(cluster.name),
                       counted(snapshot.contents(cluster).jobs, "job"));
  };
  const std::string asked_about = describe(store::Snapshot(directory));
  require_consent(context, arguments, [&] { return fmt::format("This removes {}.", asked_about); });

  store::Transaction transaction(directory, "tresor forget");
  const store::JournalWriter no_closing_meanwhile(directory, "tresor forget");
  const auto before = transaction.original();
  const store::Cluster& cluster = before->cluster(name);
  transaction.remove(cluster);
  refuse_loss_in_closed_months(store::Journal(directory), 0, *before, *transaction.preview(), "nothing was removed");
  const std::string removed = describe(*before);
  transaction.commit({.finished = now(), .sources = "cluster " + cluster.name},
                     {.command = std::string(store::Author::k_forget), .login = context.caller().login()});
  context.console().write_confirmation(fmt::format("Removed {}.\n", removed));
  if (cluster.last_sync != 0) {
    context.console().message("note: A sync reads it again unless --cluster names only the others.");
  }
  return Outcome::success;
}

std::string kept_names_text(const store::KeptNames& kept) {
  std::string text;
  for (const auto& [noun, names] : kept) {
    const auto shown = names | std::views::take(k_most_names_shown) | std::views::transform(in_quotes);
    text += fmt::format("  {}: {}{}\n", noun, fmt::join(std::ranges::to<std::vector>(shown), ", "),
                        names.size() > k_most_names_shown ? " and more" : "");
  }
  return text.empty() ? "" : "These bear the name, and stay as they are:\n" + text;
}

// The settings are the administrator's own file.
std::string settings_text(const access::StoreLocation& location, const ingest::ErasurePlan& plan) {
  const Path file = location.settings_file.value_or(store::layout::settings(location.directory));
  if (!std::filesystem::exists(file) || !model::Erasures(plan.names).replace_logins(read_file(file))) {
    return "";
  }
  return fmt::format("{} has the login too; edit it yourself.\n", printable(file.string()));
}

std::string person_text(const ingest::ErasurePlan& plan) {
  return fmt::format("{} ({})", printable(fmt::to_string(fmt::join(plan.logins, ", also known as "))),
                     counted(plan.jobs, "job"));
}

Outcome forget_user(access::Context& context, const Arguments& arguments) {
  const Path& directory = context.store_directory();
  const std::string login = *arguments.value("login");
  if (!store::Snapshot::exists(directory)) {
    store::Snapshot::refuse_as_empty(directory);
  }
  require_consent(context, arguments, [&] {
    const ingest::ErasurePlan plan = ingest::plan_erasure(store::Snapshot(directory), login);
    return fmt::format("{}This replaces {} with a pseudonym.", kept_names_text(plan.kept), person_text(plan));
  });
  const ingest::ErasurePlan plan =
      ingest::erase_person(directory, login, context.caller().login(), bank::erase_from_statement);
  context.console().write_confirmation(fmt::format(
      "{} is now {}. All totals are unchanged.\n{}{}"
      "Out of reach are backups, exports, reports and invoices that were sent, and Slurm's own database and "
      "logs.\n",
      person_text(plan), plan.pseudonym, kept_names_text(plan.kept), settings_text(context.store_location(), plan)));
  return Outcome::success;
}

std::vector<Option> forget_options(std::string name, std::string help) {
  std::string placeholder = upper(name);
  return {{.name = std::move(name),
           .shape = Option::Shape::word,
           .placeholder = std::move(placeholder),
           .help = std::move(help),
           .is_required = true},
          {.name = "yes", .shape = Option::Shape::flag, .help = "Do not ask first"}};
}

} // namespace

void add_forget_commands(std::vector<Command>& commands) {
  commands.push_back({
      .name = "forget",
      .summary = "Remove a cluster, or erase a person",
      .details = "Neither can be undone, so both ask first.\n\n"
                 "Examples:\n  tresor forget cluster testbed\n  tresor forget user ada",
  });
  commands.push_back({
      .name = "forget cluster",
      .summary = "Remove a cluster with its jobs, accounts and nodes",
      .details = "It is refused if the cluster has usage in a closed month. The journal and attributes stay.\n\n"
                 "Example:\n  tresor forget cluster testbed",
      .options = forget_options("name", "The cluster"),
      .action = forget_cluster,
  });
  commands.push_back({
      .name = "forget user",
      .summary = "Replace a person with a pseudonym, and keep all totals",
      .details =
          "The login is replaced wherever it is a whole word: in job names, paths, comments, the journal, closed\n"
          "statements and invoices. This also holds for jobs that are imported or synced again. Jobs that are\n"
          "submitted later under the same login are a new person's.\n\n"
          "Accounts, projects and payers that bear the name are listed, and stay. Backups are not changed.\n\n"
          "Example:\n  tresor forget user ada",
      .options = forget_options("login", "The person's login"),
      .action = forget_user,
  });
}

} // namespace tresor::commands
