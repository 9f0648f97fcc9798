// The commands for prices and invoices.
#include "commands/bank/invoices.hpp"

#include "bank/invoices/draft.hpp"
#include "bank/invoices/issued.hpp"
#include "bank/invoices/issuing.hpp"
#include "bank/invoices/tables.hpp"
#include "bank/reports/amount_table.hpp"
#include "bank/reports/price_list.hpp"
#include "base/text.hpp"
#include "commands/bank/postings.hpp"
#include "commands/registry.hpp"

#include <ranges>

namespace tresor::commands {
namespace {

constexpr std::string_view k_invoice_command = "bank invoice";

std::vector<Option> with_view_options(std::vector<Option> options) {
  using enum Option::Shape;
  options.push_back({"payer", repeated, "NAME", "Only this payer's"});
  options.push_back({"lines", flag, "", "A row for each line of an invoice"});
  options.push_back({"annex", value, "DETAIL", "Divide each line among members or jobs", {"user", "job"}});
  return options;
}

// A mistyped payer or number must not look like one who owes nothing.
bank::InvoiceSet chosen(const bank::Bank& bank, bank::InvoiceSet set, const Arguments& arguments) {
  const std::vector<std::string> payers = arguments.list("payer");
  std::set<std::string_view> known;
  for (const bank::Project& project : bank.ledger().projects() | std::views::values) {
    for (const Dated<bank::Terms>& terms : project.terms) {
      known.insert(terms.value.payer);
    }
  }
  for (const std::string& payer : payers) {
    if (!known.contains(payer)) {
      throw Error("there is no payer {}.{}", in_quotes(payer),
                  suggestion(payer, std::vector(known.begin(), known.end())));
    }
  }
  const Int number = arguments.number("number");
  if (number && (*number < 1 || *number > bank.ledger().invoice_count())) {
    throw Error("there is no invoice {}", *number);
  }
  std::erase_if(set.invoices, [&](const bank::Invoice& invoice) {
    return (!payers.empty() && !std::ranges::contains(payers, invoice.head.payer)) ||
           (number && invoice.head.number != *number);
  });
  return set;
}

void write_invoices(const bank::Bank& bank, const bank::InvoiceSet& set, const Arguments& arguments, TableSink& table) {
  if (const auto detail = arguments.value("annex")) {
    report_annex(bank, set, *detail == "job" ? bank::AnnexDetail::job : bank::AnnexDetail::member, table);
  } else if (arguments.has("lines")) {
    report_invoice_lines(set, table);
  } else {
    report_invoices(set, table);
  }
}

std::vector<std::string> preview_notes(const bank::Bank& bank, const bank::Month& month,
                                       const bank::InvoiceDraft& draft) {
  std::vector<std::string> notes = draft.notes();
  for (const bank::Objection& objection : draft.objections()) {
    std::string text = objection.text;
    for (size_t at = text.find("\n  "); at != std::string::npos; at = text.find("\n  ", at)) {
      text.replace(at, 3, at == objection.text.find('\n') ? " " : "; ");
    }
    notes.push_back(fmt::format("Stops the issue ({}): {}", objection.acceptance.problem, text));
  }
  if (const bank::Month* skipped = draft.skipped_month()) {
    notes.push_back(fmt::format("{} has something to invoice, and must be issued first.", skipped->label));
  }
  notes.push_back(month.period.to > bank.now()
                      ? fmt::format("This is a preview: {} is not over.", month.label)
                      : "This is a preview; --issue closes the month and issues the invoices.");
  return notes;
}

std::vector<std::string> post_issue(access::Context& context, const Arguments& arguments) {
  if (arguments.has("payer")) {
    throw CallError("a month is issued for all payers at once, so --issue takes no --payer");
  }
  const PostingCommand posting = invoice_posting();
  bank::Receipt receipt = post_to_bank(context, posting_request(posting, arguments),
                                       [&](const bank::Bank& bank) { return posting.decide(bank, arguments); });
  context.console().message(receipt.repeated_id.empty()
                                ? fmt::format("Entry {}: issued the invoices.", receipt.entry)
                                : fmt::format("Nothing was posted: entry {} has already issued them.", receipt.entry));
  return std::move(receipt.notes);
}

Command with_report(Command command) {
  command.report = [name = command.name](access::Context& context, const Arguments& arguments, TableSink& table) {
    return run_invoice_command(
        name, context, arguments, table,
        [&](const bank::Bank& bank, const bank::InvoiceSet& set) { write_invoices(bank, set, arguments, table); });
  };
  return command;
}

Command bank_invoice_command() {
  Command command = invoice_posting().command;
  std::erase_if(command.options, [](const Option& option) { return option.name == "dry-run"; });
  for (Option& option : command.options) {
    option.is_local = option.name != "period"; // Reading never issues.
  }
  command.options = with_view_options(command.options);
  return with_report(command);
}

Command bank_invoices_command() {
  return with_report(
      {.name = "bank invoices",
       .summary = "The invoices that were issued",
       .details = R"(An issued invoice never changes. Its lines add up to its net total, and its annex to each line.

Examples:
  tresor bank invoices --period 2025
  tresor bank invoices --period last-month --lines --format csv
  tresor bank invoices --number 17 --annex job)",
       .options = with_view_options(
           with_window_options({{"number", Option::Shape::value, "N", "Only this invoice"}}, "the months to list"))});
}

Command bank_rates_command() {
  using enum Option::Shape;
  return {.name = "bank rates",
          .summary = "The price list of a day",
          .details = R"(Lists the rates that apply, without those that a later one has replaced.

Examples:
  tresor bank rates
  tresor bank rates money --on 2025-03-01)",
          .options = {{"priced-in", word, "UNIT", "Only the rates in su, or in money", {"su", "money"}},
                      {"on", value, "DATE", "The day or time; now unless given"}},
          .report =
              [](access::Context& context, const Arguments& arguments, TableSink& table) {
                access::Context unrestricted = context.unrestricted(); // Prices name nobody.
                const bank::Bank bank = open_bank(unrestricted);
                const auto day = arguments.value("on");
                report_rates(bank, day ? parse_moment(*day, bank.zone()) : bank.now(), arguments.value("priced-in"),
                             table);
                return Outcome::success;
              },
          .audience = access::Audience::job_owners};
}

Command bank_payers_command() {
  std::vector<Option> options = with_project_options({});
  std::erase_if(options, [](const Option& option) { return option.name == "resource"; });
  return {.name = "bank payers",
          .summary = "Each project's payer and terms, over time",
          .details = R"(A row for each span of months in which a project's terms are the same.

Examples:
  tresor bank payers
  tresor bank payers chem --format csv)",
          .options = options,
          .report = [](access::Context& context, const Arguments& arguments, TableSink& table) {
            report_terms(open_bank(context), project_filter(arguments), table);
            return Outcome::success;
          }};
}

} // namespace

Outcome run_invoice_command(std::string_view name, access::Context& context, const Arguments& arguments,
                            TableSink& table, const OnInvoices& on_invoices) {
  if (arguments.has("lines") && arguments.has("annex")) {
    throw CallError("give either --lines or --annex");
  }
  if (!arguments.has("issue") && (arguments.has("accept") || arguments.has("id") || arguments.has("reason"))) {
    throw CallError("--accept, --id and --reason go with --issue");
  }
  std::vector<std::string> notes = arguments.has("issue") ? post_issue(context, arguments) : std::vector<std::string>();
  const bank::Bank bank = open_bank(context);
  const Window window = window_from(bank, arguments);
  std::optional<bank::InvoiceDraft> draft;
  if (name == k_invoice_command) {
    if (const bank::Month month = month_of(bank, window); window.from >= bank.ledger().invoiced_until()) {
      notes = preview_notes(bank, month, draft.emplace(bank, month, bank::InvoiceDraft::Compared::totals));
    } else if (!arguments.has("issue")) {
      notes.push_back(fmt::format("{} is issued. What has changed since will be on the next invoice.", month.label));
    }
  }
  const bank::InvoiceSet set = chosen(bank, draft ? draft->invoices() : issued_invoices(bank, window), arguments);
  on_invoices(bank, set);
  bank::add_notes(notes, table);
  return Outcome::success;
}

PostingCommand invoice_posting() {
  using enum Option::Shape;
  return posting_command(
      {std::string(k_invoice_command),
       "Preview or issue a month's invoices",
       R"(Each second of usage is invoiced to one project with a payer: that of its QOS, else that of the nearest
account. --issue closes the month and issues one invoice for each payer, which cannot be undone. Usage
without a price or a payer, suspect records, and time that no source covers stop it, unless accepted.

Examples:
  tresor bank invoice --period last-month --lines
  tresor bank invoice --period 2025-03 --issue --accept no-payer)",
       {{"period", value, "MONTH", "Such as 2025-03 or last-month", {}, true},
        {"issue", flag, "", "Close the month and issue the invoices"},
        {"accept",
         list,
         "PROBLEM",
         "Issue them in spite of this",
         {bank::k_problems.begin(), bank::k_problems.end()}}}},
      [](const bank::Bank& bank, const Arguments& arguments) {
        return issue_invoices(bank, window_from(bank, arguments), arguments.list("accept"));
      });
}

std::vector<Command> bank_invoice_commands() {
  return {bank_rates_command(), bank_payers_command(), bank_invoice_command(), bank_invoices_command()};
}

} // namespace tresor::commands
