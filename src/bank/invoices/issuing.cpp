#include "bank/invoices/issuing.hpp"

#include "bank/invoices/draft.hpp"
#include "bank/postings/closing.hpp"
#include "base/error.hpp"
#include "base/invariant.hpp"

#include <fmt/ranges.h>

namespace tresor::bank {
namespace {

void require_accepted(std::span<const Objection> objections, std::span<const std::string> accepted) {
  std::string texts;
  std::set<std::string> problems(std::from_range, accepted);
  for (const Objection& objection : objections) {
    if (!std::ranges::contains(accepted, objection.acceptance.problem)) {
      texts += objection.text + '\n';
      problems.insert(objection.acceptance.problem);
    }
  }
  if (!texts.empty()) {
    throw Error("nothing was issued.\n{}Mend that, or issue the invoices as they are with --accept {}", texts,
                fmt::join(problems, ","));
  }
}

void require_issuable(const Bank& bank, const Month& month) {
  if (month.period.to > bank.now()) {
    throw Error("{} is not over yet; it can be issued from {} on", month.label,
                moment_text(month.period.to, bank.zone()));
  }
  if (month.period.from < bank.ledger().invoiced_until()) {
    throw Error("the invoices up to {} are already issued; what has changed since will be on the next",
                bank.ledger().issues().back().line.month);
  }
}

// The draft holds the text of all the month's jobs, so it is gone before the closing reads them again.
Posting invoice_posting(const Bank& bank, const Month& month, std::span<const std::string> accepted) {
  const InvoiceDraft draft(bank, month, InvoiceDraft::Compared::jobs);
  if (const Month* skipped = draft.skipped_month()) {
    throw Error("{0} has something to invoice, and must be issued first: tresor bank invoice --period {0} --issue",
                skipped->label);
  }
  require_accepted(draft.objections(), accepted);
  if (!draft.has_payers()) {
    throw Error("no project has a payer in {0}; name one with 'tresor bank terms PROJECT --payer NAME --from {0}-01'",
                month.label);
  }
  Posting posting{.lines = {draft.issue()}, .notes = draft.notes()};
  int64_t number = bank.ledger().invoice_count();
  for (const Invoice& invoice : draft.invoices().invoices) {
    InvoiceLine head = invoice.head;
    head.number = ++number;
    posting.lines.emplace_back(head);
    for (const std::span<const InvoiceItem> items : invoice.items_by_project()) {
      posting.statements.push_back({.project = items.front().project,
                                    .resource = statement_name(number),
                                    .from = month.period.from,
                                    .summary = encode_items(items),
                                    .jobs = draft.invoices().job_parts(invoice, items.front().project)});
      assert_invariant(parts_add_up(items, posting.statements.back().jobs), "an annex adds up to its invoice");
    }
  }
  for (const auto& [start, charges] : draft.priced_afresh()) {
    posting.statements.push_back(encode_charges(charges, month.label));
  }
  for (const Objection& objection : draft.objections()) {
    posting.lines.emplace_back(objection.acceptance);
  }
  if (draft.invoices().invoices.empty()) {
    posting.notes.push_back(fmt::format("No payer has anything to pay for {}.", month.label));
  }
  return posting;
}

} // namespace

Posting issue_invoices(const Bank& bank, Window window, std::span<const std::string> accepted) {
  const Month month = month_of(bank, window);
  require_issuable(bank, month);
  Posting invoices = invoice_posting(bank, month, accepted);
  if (window.to <= bank.ledger().closed_until()) {
    return invoices;
  }
  Posting posting = close_period(bank, window,
                                 {.missing_jobs = std::ranges::contains(accepted, k_uncovered),
                                  .missing_rates = std::ranges::contains(accepted, k_no_price)});
  posting.lines.append_range(invoices.lines);
  std::ranges::move(invoices.statements, std::back_inserter(posting.statements));
  posting.notes.append_range(invoices.notes);
  return posting;
}

} // namespace tresor::bank
