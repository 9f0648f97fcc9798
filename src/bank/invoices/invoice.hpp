// An invoice, and the form in which the journal keeps it.
#pragma once

#include "bank/ledger/lines.hpp"

namespace tresor::bank {

// In the order of a project's items. The values are stored.
enum class ItemKind { usage, discount, free, prepaid, correction };

// One line of an invoice.
struct InvoiceItem {
  std::string project;
  std::string reference; // The payer's.
  ItemKind kind = ItemKind::usage;
  std::string month; // Of the usage. That of a correction is an earlier one.
  int64_t hundredths = 0;
  PricedUsage usage;   // Of a line of usage, one quantity. Of a correction, the change.
  Reduction reduction; // Of a discount or a free amount.
};

struct Invoice {
  IssueLine issue;
  InvoiceLine head;               // The number of a draft is 0.
  std::vector<InvoiceItem> items; // By project.

  int64_t total_hundredths() const { return head.net_hundredths + head.tax_hundredths; }
  std::string_view kind() const { return total_hundredths() < 0 ? "credit note" : "invoice"; }

  // Its items, split where the project changes.
  std::vector<std::span<const InvoiceItem>> items_by_project() const;
};

std::string_view name_of(ItemKind kind);

// "CPU hours", "Discount of 15% on gpu", "Correction for 2025-03".
std::string describe(const InvoiceItem& item);

// What one job adds to an invoice, of one resource at one price. A job may have several such parts.
struct JobPart {
  std::string_view job;
  Instant submit = 0;
  std::string_view user;
  std::string_view cluster;
  std::string_view month;
  PricedQuantity use;
};

// The journal keeps an invoice as one statement for each project: the items as its summary, and the parts as its jobs.
// The reference is left out: the terms of an issued month have it, and erasing a person rewrites those. Decoding throws
// Error for damaged text.
std::string encode_items(std::span<const InvoiceItem> items);
std::vector<InvoiceItem> decode_items(const std::string& project, std::string_view text);
void append_job_part(std::string& text, const JobPart& part);
std::vector<JobPart> decode_job_parts(std::string_view text);

// The cells of a quantity in such a text.
void write_use(std::string& text, const PricedQuantity& use);
PricedQuantity take_use(std::string_view& line);

// The `resource` of such a statement, and the invoice's number from that; nothing for a budget's statement.
std::string statement_name(int64_t invoice_number);
std::optional<int64_t> invoice_number_of(const store::StoredStatement& stored);

} // namespace tresor::bank
