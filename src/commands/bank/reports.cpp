// The commands that read the bank.
#include "access/projects.hpp"
#include "access/remote_client.hpp"
#include "bank/pricing/estimate.hpp"
#include "bank/reports/balance.hpp"
#include "bank/reports/caps.hpp"
#include "bank/reports/history.hpp"
#include "bank/reports/journal_report.hpp"
#include "bank/reports/quote.hpp"
#include "bank/reports/statement_report.hpp"
#include "bank/reports/whatif.hpp"
#include "base/error.hpp"
#include "commands/bank/member_table.hpp"
#include "commands/bank/own_projects.hpp"
#include "commands/bank/support.hpp"
#include "commands/registry.hpp"

namespace tresor::commands {
namespace {

// The options of sbatch that may be given without a --.
const std::vector<Option> k_sbatch_options{
    {.name = "account", .placeholder = "NAME", .letter = 'A'},
    {.name = "qos", .placeholder = "NAME", .letter = 'q'},
    {.name = "partition", .placeholder = "NAME", .letter = 'p'},
    {.name = "time", .placeholder = "LIMIT", .letter = 't'},
    {.name = "nodes", .placeholder = "N", .letter = 'N'},
    {.name = "ntasks", .placeholder = "N", .letter = 'n'},
    {.name = "ntasks-per-node", .placeholder = "N"},
    {.name = "cpus-per-task", .placeholder = "N", .letter = 'c'},
    {.name = "gpus", .placeholder = "[TYPE:]N", .letter = 'G'},
    {.name = "gpus-per-node", .placeholder = "[TYPE:]N"},
    {.name = "gres", .placeholder = "LIST"},
    {.name = "mem", .placeholder = "SIZE"},
    {.name = "mem-per-cpu", .placeholder = "SIZE"},
    {.name = "array", .placeholder = "TASKS", .letter = 'a'},
    {.name = "exclusive", .shape = Option::Shape::flag},
};

Outcome report_bank_balance(access::Context& context, const Arguments& arguments, TableSink& table) {
  // Anyone but an administrator gets the report through this filter.
  const auto* member = dynamic_cast<const access::MemberRowFilter*>(&table);
  const auto shows_cap = [&](const bank::Cap& cap) {
    return member == nullptr || member->shows(cap.project->name, cap.user);
  };
  report_balances(
      open_bank(context),
      {.filter = project_filter(arguments), .includes_retired = arguments.has("retired"), .shows_cap = shows_cap},
      table);
  return Outcome::success;
}

Command bank_balance_command() {
  return {
      .name = "bank balance",
      .summary = "What each project has left",
      .details =
          R"(Used is net of refunds. Held is what running jobs may still use up to their time limits, and Queued what
waiting jobs would. Available is Granted less Used, Expired and Held. The outlook and Will expire
assume the pace of the last 30 days. In money, Used is also net of the project's terms, and Available
gains what invoices have settled. Notes give the members' caps.

Examples:
  tresor bank balance
  tresor bank balance chem --resource gpu --format json)",
      .options = with_project_options({{"retired", Option::Shape::flag, "", "Also the projects that are retired"}}),
      .report = report_bank_balance,
      .audience = access::Audience::project_members};
}

Command bank_caps_command() {
  return {.name = "bank caps",
          .summary = "What each capped member has left",
          .details = R"(Lists the caps that hold now. Used is net of refunds, and money is at list prices.

Examples:
  tresor bank caps
  tresor bank caps chem --user ada)",
          .options = with_project_options({{"user", Option::Shape::list, "NAME", "Only these members"}}),
          .report =
              [](access::Context& context, const Arguments& arguments, TableSink& table) {
                report_caps(open_bank(context), project_filter(arguments), arguments.list("user"), table);
                return Outcome::success;
              },
          .audience = access::Audience::project_members};
}

Command bank_grants_command() {
  return {.name = "bank grants",
          .summary = "Each grant, and what is left of it",
          .details = R"(A project's grants are listed in the order in which they are spent.

Examples:
  tresor bank grants chem)",
          .options = with_project_options({}),
          .report =
              [](access::Context& context, const Arguments& arguments, TableSink& table) {
                report_grants(open_bank(context), project_filter(arguments), table);
                return Outcome::success;
              },
          .audience = access::Audience::project_members};
}

Outcome report_bank_history(access::Context& context, const Arguments& arguments, TableSink& table) {
  constexpr int64_t k_most_forecast_days = 3660;
  const int64_t forecast_days = arguments.number("forecast").value_or(0);
  if (forecast_days > k_most_forecast_days) {
    throw CallError("--forecast takes at most {} days", k_most_forecast_days);
  }
  const bank::Bank bank = open_bank(context);
  const bank::HistoryQuery query{
      .filter = project_filter(arguments),
      .window = window_from(bank, arguments),
      .unit = *parse_time_unit(arguments.value("by").value_or("day"), fiscal_start_of(context.settings())),
      .forecast_days = forecast_days};
  report_history(bank, query, table);
  return Outcome::success;
}

Command bank_history_command() {
  using enum Option::Shape;
  const std::vector<Option> options{{"by",
                                     value,
                                     "UNIT",
                                     "The length of a row; a day unless given",
                                     {"day", "week", "month", "quarter", "year", "fiscal-quarter", "fiscal-year"}},
                                    {"forecast", value, "DAYS", "Go on for so many days after today"}};
  return {
      .name = "bank history",
      .summary = "A project's balance over time",
      .details =
          R"(What was spent in each period, and the totals at its end, from the jobs as they are known now. A forecast
assumes the pace of the last 30 days, and includes grants that expire or are yet to start.

Examples:
  tresor bank history chem --by month --forecast 180
  tresor bank history chem --resource gpu --period 2025-Q1 --format csv)",
      .options = with_project_options(with_window_options(options, "the report")),
      .report = report_bank_history,
      .audience = access::Audience::project_members};
}

Outcome report_bank_statement(access::Context& context, const Arguments& arguments, TableSink& table) {
  const bank::Bank bank = open_bank(context);
  bank::StatementQuery query{
      .filter = project_filter(arguments), .window = window_from(bank, arguments), .users = arguments.list("user")};
  const std::string by = arguments.value("by").value_or(query.users.empty() ? "project" : "user");
  if (by == "project" && !query.users.empty()) {
    throw CallError("--user needs --by user or --by job");
  }
  if (by != "project") {
    query.detail = by == "job" ? bank::Detail::job : bank::Detail::member;
  }
  auto* member = dynamic_cast<MemberTable*>(&table);
  if (member != nullptr) {
    query.shows = [member](const std::string& project, const std::string& user) {
      const bool is_shown = member->shows(project, user);
      if (!is_shown) {
        member->note_hidden_rows();
      }
      return is_shown;
    };
  }
  report_statement(bank, query, member != nullptr ? member->unfiltered() : table);
  return Outcome::success;
}

Command bank_statement_command() {
  using enum Option::Shape;
  return {.name = "bank statement",
          .summary = "A period's charges, down to members and jobs",
          .details =
              R"(Closing is Opening plus Granted and Refunded, less Withdrawn, Charged, Adjusted and Expired; in money,
also plus Discounted and Settled. A closed period prints what it did when it was closed; what has changed
in it since is in the next.

Examples:
  tresor bank statement --period 2025-03
  tresor bank statement chem --period 2025-Q1 --by user
  tresor bank statement chem --period last-month --by job --format csv)",
          .options = with_project_options(with_window_options(
              {{"by", value, "DETAIL", "A row for each project, member or job", {"project", "user", "member", "job"}},
               {"user", list, "NAME", "Only these members"}},
              "the statement")),
          .report = report_bank_statement,
          .audience = access::Audience::project_members};
}

Command bank_journal_command() {
  std::vector<Option> options = with_project_options(with_window_options({}, "the time of posting"));
  std::erase_if(options, [](const Option& option) { return option.name == "resource"; });
  return {"bank journal", "Who changed what, when and why",
          R"(Every entry in the order of posting, with a row for each of its effects.

Examples:
  tresor bank journal chem
  tresor bank journal --period last-month --format csv)",
          options, [](access::Context& context, const Arguments& arguments, TableSink& table) {
            const bank::Bank bank = open_bank(context);
            report_journal(bank, project_filter(arguments), window_from(bank, arguments), table);
            return Outcome::success;
          }};
}

Outcome report_bank_quote(access::Context& context, const Arguments& arguments, TableSink& table) {
  using enum Option::Shape;
  std::vector<std::string> sbatch;
  for (const Option& option : k_sbatch_options) {
    if (arguments.has(option.name)) {
      sbatch.push_back("--" + option.name + (option.shape == flag ? "" : "=" + *arguments.value(option.name)));
    }
  }
  sbatch.append_range(arguments.list("script"));
  if (sbatch.empty()) {
    throw CallError("give a job script, or the options of sbatch");
  }
  const auto read_script = [&](const std::string& name) { return access::read_job_script(context, name); };
  bank::QuoteQuery query{.components = bank::read_submission(sbatch, read_script),
                         .project = arguments.value("project"),
                         .cluster = arguments.value("cluster"),
                         .user = arguments.value("user").value_or(context.caller().login())};
  if (context.is_admin()) {
    return success_if(report_quote(open_bank(context), query, table));
  }
  if (query.user != context.permissions().user()) {
    context.require_admin("another user's quote");
  }
  access::Context unrestricted = context.unrestricted();
  query.own_projects = own_projects(context, unrestricted, arguments.list("project")).visible;
  return success_if(report_quote(open_bank(unrestricted), query, table));
}

Command bank_quote_command() {
  using enum Option::Shape;
  std::vector<Option> options{{.name = "script",
                               .shape = Option::Shape::words,
                               .placeholder = "SCRIPT",
                               .help = "The job script; after --, any arguments of sbatch",
                               .is_local = true,
                               .names_job_script = true},
                              {"project", value, "PROJECT", "Charge it to this project's account or QOS"},
                              {"user", value, "NAME", "Whose default account and QOS apply; yours unless given"},
                              {"cluster", value, "NAME", "Where it would run"}};
  for (Option option : k_sbatch_options) {
    option.help = "As for sbatch";
    options.push_back(std::move(option));
  }
  return {
      .name = "bank quote",
      .summary = "What a job would cost, and whether it fits",
      .details =
          R"(Prices the job at its time limit, on the dearest nodes that it can get, for every project that would pay.
Exits with 1 if one of them has less available.

Examples:
  tresor bank quote train.sh
  tresor bank quote -A chemistry -p gpu --gres=gpu:a100:4 --time=2-00:00
  tresor bank quote --project chem -- --cpus-per-gpu=8 train.sh)",
      .options = options,
      .report = report_bank_quote,
      .audience = access::Audience::job_owners,
      .is_check = true};
}

Command bank_whatif_command() {
  using enum Option::Shape;
  std::vector<Option> options = with_project_options(
      with_window_options({{"replace", flag, "", "Use none of the actual rates beside the proposed ones"},
                           {"new", flag, "", "The names in the rates are new, so the store does not know them"}},
                          "the replay"));
  std::erase_if(options, [](const Option& option) { return option.name == "resource"; });
  options.front() = {"project", list, "PROJECT", "Only these projects"};
  options.insert(options.begin(), {{"priced-in", word, "UNIT", "su or money", {}, true},
                                   {"price", Option::Shape::words, "RESOURCE=PRICE", "The proposed rates", {}, true}});
  return {"bank whatif", "What a past period would have cost at other rates",
          R"(Prices are written as for 'tresor bank rate', and may be followed by ,partition= ,class= ,gpu-type= ,qos=
or ,cluster=. Each replaces the actual rates for the same resource and place. Nothing is posted.

Examples:
  tresor bank whatif money gpu=0.9 gpu:h100=2 --period 2025
  tresor bank whatif su cpu=1 cpu=2,partition=bigmem --replace --period 2025-Q1)",
          options, [](access::Context& context, const Arguments& arguments, TableSink& table) {
            const auto rates = bank::parse_rates(arguments.list("price"), {.unit = *arguments.value("priced-in")});
            const bank::Bank bank = open_bank(context);
            report_whatif(bank, project_filter(arguments), window_from(bank, arguments), rates,
                          arguments.has("replace"), arguments.has("new"), table);
            return Outcome::success;
          }};
}

} // namespace

std::vector<Command> bank_report_commands() {
  const Command group{"bank", "Budgets that Slurm enforces, and invoices",
                      R"(Projects hold grants, jobs are charged to them, and 'push' makes Slurm stop at what is left.

Examples:
  tresor bank open chem --account chemistry
  tresor bank deposit chem cpu=500000 gpu=8000 --period 2025
  tresor bank balance
  tresor bank push --apply)"};
  return {group,
          bank_balance_command(),
          bank_statement_command(),
          bank_grants_command(),
          bank_caps_command(),
          bank_history_command(),
          bank_journal_command(),
          bank_quote_command(),
          bank_whatif_command()};
}

} // namespace tresor::commands
