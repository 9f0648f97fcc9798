#include "bank/invoices/recorded_charges.hpp"

#include "bank/invoices/invoice.hpp"
#include "bank/ledger/statement.hpp"
#include "base/text.hpp"

// The summary is the digest. The text starts with the number of accounts, and each account as its length and its bytes.
// Then each charge is a line of cells that end in a tab. This form is stored, so it never changes.

namespace tresor::bank {
namespace {

constexpr std::string_view k_charges_prefix = "charges ";

MonthCharges decode_charges(const store::StoredStatement& stored, std::string_view text) {
  std::string_view summary = stored.summary;
  MonthCharges month{.from = stored.from, .digest = static_cast<uint64_t>(take_number(summary))};
  for (int64_t left = take_number(text); left > 0; --left) {
    const auto length = static_cast<size_t>(take_number(text));
    const std::string_view account = text.substr(0, length);
    month.accounts.emplace(account);
    text.remove_prefix(account.size());
  }
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    Charge& charge = month.charges[std::string(take_until(line, '\t'))].emplace_back();
    charge.charged = take_amount(line);
    charge.refunded = take_amount(line);
    while (!line.empty()) {
      charge.items.add(take_use(line));
    }
  }
  return month;
}

} // namespace

store::StoredStatement encode_charges(const MonthCharges& month, std::string_view issue) {
  std::string text = fmt::format("{}\t", month.accounts.size());
  for (const std::string& account : month.accounts) {
    text += fmt::format("{}\t{}", account.size(), account);
  }
  for (const auto& [project, charges] : month.charges) {
    for (const Charge& charge : charges) {
      text.append(project).append("\t");
      write_amount(text, charge.charged);
      write_amount(text, charge.refunded);
      for (const PricedQuantity& use : charge.items.items()) {
        write_use(text, use);
      }
      text += '\n';
    }
  }
  return {.resource = fmt::format("{}{}", k_charges_prefix, issue),
          .from = month.from,
          .summary = fmt::format("{}\t", static_cast<int64_t>(month.digest)),
          .jobs = std::move(text)};
}

bool is_recorded_charges(const store::StoredStatement& stored) {
  return stored.resource.starts_with(k_charges_prefix);
}

RecordedCharges recorded_charges(const store::Journal& journal) {
  // They come in the order of their issues.
  std::map<Instant, store::StoredStatement> latest;
  for (const store::StoredStatement& stored : journal.statements_of("")) {
    if (is_recorded_charges(stored)) {
      latest[stored.from] = stored;
    }
  }
  RecordedCharges months;
  for (const auto& [from, stored] : latest) {
    months.emplace(from, decode_charges(stored, journal.jobs_of(stored)));
  }
  return months;
}

} // namespace tresor::bank
