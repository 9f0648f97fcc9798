#include "bank/invoices/issued.hpp"

#include "bank/invoices/recorded_charges.hpp"

#include <numeric>

namespace tresor::bank {
namespace {

// Gives the items their references, from the terms of their months. The middle of a month lies in it in every zone.
void add_references(const Bank& bank, std::span<Invoice> invoices) {
  std::map<std::string, Instant> middles; // By month.
  for (Invoice& invoice : invoices) {
    for (InvoiceItem& item : invoice.items) {
      const auto [middle, is_new] = middles.try_emplace(item.month);
      if (is_new) {
        const Window month = parse_period(item.month, bank.zone());
        middle->second = std::midpoint(month.from, month.to);
      }
      if (const Terms* terms = value_at(bank.ledger().project(item.project).terms, middle->second)) {
        item.reference = terms->reference;
      }
    }
  }
}

// "" if there is none.
std::string_view first_fault_of(const InvoiceSet& set, const Invoice& invoice) {
  int64_t net = 0;
  for (const InvoiceItem& item : invoice.items) {
    net += item.hundredths;
    if (item.kind == ItemKind::usage && item.hundredths != item.usage.items().front().hundredths()) {
      return "a line is not its quantity times its price";
    }
  }
  if (invoice.items.empty() || net != invoice.head.net_hundredths ||
      share_of(net, invoice.issue.tax_share) != invoice.head.tax_hundredths) {
    return "its lines do not add up to its total";
  }
  for (const std::span<const InvoiceItem> items : invoice.items_by_project()) {
    if (!parts_add_up(items, set.job_parts(invoice, items.front().project))) {
      return "its jobs do not add up to its lines";
    }
  }
  return "";
}

} // namespace

InvoiceSet issued_invoices(const Bank& bank, Window window) {
  InvoiceSet set;
  for (const Issue& issue : bank.ledger().issues()) {
    if (issue.line.period.clipped_to(window).seconds() > 0) {
      for (const InvoiceLine& head : issue.invoices) {
        set.invoices.push_back({.issue = issue.line, .head = head});
      }
    }
  }
  if (!set.invoices.empty()) {
    for (const store::StoredStatement& stored : bank.journal().statements()) {
      const int64_t place = invoice_number_of(stored).value_or(0) - set.invoices.front().head.number;
      if (place >= 0 && place < std::ssize(set.invoices)) {
        std::ranges::move(decode_items(stored.project, stored.summary), std::back_inserter(set.invoices[place].items));
      }
    }
  }
  add_references(bank, set.invoices);
  set.job_parts = [&bank](const Invoice& invoice, const std::string& project) {
    return bank.journal().jobs_of(
        {.project = project, .resource = statement_name(invoice.head.number), .from = invoice.issue.period.from});
  };
  return set;
}

std::vector<std::string> check_invoices(const Bank& bank) {
  std::vector<std::string> faults;
  recorded_charges(bank.journal()); // Throws if they are damaged.
  const InvoiceSet set = issued_invoices(bank);
  for (const Invoice& invoice : set.invoices) {
    if (const std::string_view fault = first_fault_of(set, invoice); !fault.empty()) {
      faults.push_back(fmt::format("of invoice {}, {}", invoice.head.number, fault));
    }
  }
  return faults;
}

} // namespace tresor::bank
