// The kinds of line that a journal entry can hold, and the rows in which the store keeps them.
#pragma once

#include "bank/ledger/rates.hpp"
#include "bank/ledger/terms.hpp"
#include "store/journal/journal.hpp"

#include <variant>

namespace tresor::bank {

// Exactly one of `accounts` and `qos` is set.
struct OpenLine {
  std::string project;
  std::vector<std::string> accounts;
  std::string qos;
  std::string cluster; // "" for all.
};

struct RetireLine {
  std::string project;
  Instant at = 0;
};

struct GrantLine {
  std::string project;
  std::string resource;
  int64_t grant = 0; // From 1, over the whole bank.
  int64_t seconds = 0;
  Window valid;
  std::string id; // That of its row in an imported sheet, or "".
};

// When the grant ends, a share of what it has left is granted again, as a part of the next.
struct CarryLine {
  std::string project;
  std::string resource;
  int64_t grant = 0;
  int64_t next_grant = 0;
  int64_t share = 0; // In millionths.
};

struct WithdrawalLine {
  std::string project;
  std::string resource;
  int64_t grant = 0;
  int64_t seconds = 0;
  Instant at = 0;
  Instant grant_end = 0; // Transferred time expires then too.
};

struct ExtensionLine {
  std::string project;
  std::string resource;
  int64_t grant = 0;
  Instant new_end = 0;
};

struct RateLine {
  Rate rate;
};

// One attempt of a job. An id or a time that its record lacks is 0.
struct RefundLine {
  std::string cluster; // "" for one whose name may yet change.
  std::string account;
  std::string qos;
  std::string job; // As sacct prints it.
  int64_t raw_id = 0;
  Instant submit = 0;
  Instant start = 0;
  int64_t share = k_millionths; // Of its charge. A later refund of the attempt replaces it with a larger one.
};

// These three change one term each, from the first of a month.
struct PayerLine {
  std::string project;
  Instant from = 0;
  std::string payer; // "" for none.
  std::string reference;
};

struct DiscountLine {
  std::string project;
  Instant from = 0;
  Reduction discount;
};

struct FreeAmountLine {
  std::string project;
  Instant from = 0;
  Reduction free;
};

struct CapLine {
  std::string project;
  std::string resource;
  std::string user;
  std::optional<int64_t> seconds; // Nothing removes the cap.
  Window valid;
};

struct CloseLine {
  Window period;
  std::string zone; // The bank's, at the time. Journals of format 1 have "".
  std::string currency;
  bool lacks_jobs = false; // Invoices were issued although the store does not cover all the time.
};

// A month's invoices were issued, and with it all earlier time is invoiced. It keeps the settings of that day.
struct IssueLine {
  Window period;
  std::string month; // 2025-03.
  std::string date;
  int64_t tax_share = 0; // In millionths.
  std::string issuer;    // The centre's address. These texts have line breaks.
  std::string footer;
};

// One invoice of the issue before it. Its items and its annex are among the journal's statements.
struct InvoiceLine {
  int64_t number = 0; // From 1, without gaps.
  std::string payer;
  std::string address;
  std::string currency;
  int64_t net_hundredths = 0;
  int64_t tax_hundredths = 0;
};

// Invoices were issued although so many jobs of the month have the problem.
struct AcceptanceLine {
  std::string month;
  std::string problem;
  int64_t jobs = 0;
};

struct AlertLine {
  std::string project;
  std::string resource;
  std::string user; // Of a cap; "" for the project's budget.
  int64_t percent_spent = 0;
};

// One of the limits that Slurm holds for a project.
struct LimitKey {
  std::string cluster;
  std::string account; // "" for a budget's limit, unless the project has several accounts.
  std::string user;    // Of a cap, or "".
  std::string resource;

  auto operator<=>(const LimitKey&) const = default;
};

struct PushLine {
  std::string project;
  LimitKey key;
  std::optional<int64_t> limit_minutes; // Nothing if the limit was removed.
};

using Line = std::variant<OpenLine, RetireLine, GrantLine, CarryLine, WithdrawalLine, ExtensionLine, RateLine,
                          RefundLine, PayerLine, DiscountLine, FreeAmountLine, CapLine, CloseLine, IssueLine,
                          InvoiceLine, AcceptanceLine, AlertLine, PushLine>;

store::JournalLine to_row(const Line& line);

// False for the lines that the organisation and notifications keep in the same journal.
bool is_of_bank(const store::JournalLine& row);

// Throws Error for an unknown action or a negative amount.
Line from_row(const store::JournalLine& row);

// Those of the entry's lines that are the bank's. Throws as from_row() does.
std::vector<Line> lines_of_bank(const store::JournalEntry& entry);

// What the line did, as a phrase.
std::string describe(const Line& line, const Zone& zone, std::string_view currency);

// The same after its project's name, if it has one.
std::string describe_with_project(const Line& line, const Zone& zone, std::string_view currency);

// " on cpu, gpu", or "" if it applies to all resources.
std::string limit_text(const Reduction& reduction);

// "account chem", "accounts bio1, bio2" or "QOS grant".
std::string subject_text(std::span<const std::string> accounts, std::string_view qos);

// The date alone if the moment is midnight.
std::string moment_text(Instant moment, const Zone& zone);
std::string span_text(Window window, const Zone& zone);

} // namespace tresor::bank
