#include "bank/invoices/invoice.hpp"

#include "bank/ledger/statement.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

#include <ranges>

// Each item and each part is a line of cells that end in a tab. Kinds and resources are numbers, and nothing depends on
// the length or the order of names, so erasing a person can replace a login in place. This form is stored, so it never
// changes.

namespace tresor::bank {
namespace {

constexpr std::string_view k_statement_prefix = "invoice ";
constexpr auto k_item_kinds = std::to_array<std::string_view>({"usage", "discount", "free", "prepaid", "correction"});

size_t take_index(std::string_view& line, size_t count) {
  const auto index = static_cast<size_t>(take_number(line));
  if (index >= count) {
    throw Error("an invoice in the bank's journal is damaged, or is of a newer version of tresor");
  }
  return index;
}

// A bit for each of k_rated_resources.
int64_t resource_bits(const Reduction& reduction) {
  int64_t bits = 0;
  for (size_t index = 0; index < k_rated_resources.size(); ++index) {
    bits |= std::ranges::contains(reduction.resources, k_rated_resources[index]) ? int64_t{1} << index : 0;
  }
  return bits;
}

Reduction take_reduction(std::string_view& line) {
  Reduction reduction{.amount = take_number(line)};
  const int64_t bits = take_number(line);
  for (size_t index = 0; index < k_rated_resources.size(); ++index) {
    if ((bits >> index & 1) != 0) {
      reduction.resources.emplace_back(k_rated_resources[index]);
    }
  }
  return reduction;
}

} // namespace

std::vector<std::span<const InvoiceItem>> Invoice::items_by_project() const {
  const auto have_one_project = [](const InvoiceItem& one, const InvoiceItem& next) {
    return one.project == next.project;
  };
  return {std::from_range, items | std::views::chunk_by(have_one_project)};
}

std::string_view name_of(ItemKind kind) {
  return k_item_kinds[static_cast<size_t>(kind)];
}

std::string describe(const InvoiceItem& item) {
  switch (item.kind) {
  case ItemKind::usage: {
    const std::string_view resource = item.usage.items().front().resource;
    if (resource == k_mem) {
      return "Memory GiB-hours";
    }
    return resource == k_billing ? "Billing hours" : upper(resource) + " hours";
  }
  case ItemKind::discount:
    return fmt::format("Discount of {}%{}", format_percent(item.reduction.amount), limit_text(item.reduction));
  case ItemKind::free:
    return "Free amount" + limit_text(item.reduction);
  case ItemKind::prepaid:
    return "Prepaid";
  case ItemKind::correction:
    break;
  }
  return "Correction for " + item.month;
}

void write_use(std::string& text, const PricedQuantity& use) {
  fmt::format_to(std::back_inserter(text), "{}\t{}\t",
                 std::ranges::find(k_rated_resources, use.resource) - k_rated_resources.begin(), use.price);
  write_amount(text, use.quantity);
}

PricedQuantity take_use(std::string_view& line) {
  return {.resource = k_rated_resources[take_index(line, k_rated_resources.size())],
          .price = take_number(line),
          .quantity = take_amount(line)};
}

std::string encode_items(std::span<const InvoiceItem> items) {
  std::string text;
  for (const InvoiceItem& item : items) {
    fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\t{}\t{}\t", static_cast<int>(item.kind), item.month,
                   item.hundredths, item.reduction.amount, resource_bits(item.reduction));
    for (const PricedQuantity& use : item.usage.items()) {
      write_use(text, use);
    }
    text += '\n';
  }
  return text;
}

std::vector<InvoiceItem> decode_items(const std::string& project, std::string_view text) {
  std::vector<InvoiceItem> items;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    InvoiceItem& item = items.emplace_back(project);
    item.kind = static_cast<ItemKind>(take_index(line, k_item_kinds.size()));
    item.month = take_until(line, '\t');
    item.hundredths = take_number(line);
    item.reduction = take_reduction(line);
    while (!line.empty()) {
      item.usage.add(take_use(line));
    }
    if (item.kind == ItemKind::usage && item.usage.items().size() != 1) {
      throw Error("an invoice in the bank's journal is damaged: a line of {} has no quantity", project);
    }
  }
  return items;
}

void append_job_part(std::string& text, const JobPart& part) {
  fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\t{}\t{}\t", part.job, part.submit, part.user, part.cluster,
                 part.month);
  write_use(text, part.use);
  text += '\n';
}

std::vector<JobPart> decode_job_parts(std::string_view text) {
  std::vector<JobPart> parts;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    parts.push_back({.job = take_until(line, '\t'),
                     .submit = take_number(line),
                     .user = take_until(line, '\t'),
                     .cluster = take_until(line, '\t'),
                     .month = take_until(line, '\t'),
                     .use = take_use(line)});
  }
  return parts;
}

std::string statement_name(int64_t invoice_number) {
  return fmt::format("{}{}", k_statement_prefix, invoice_number);
}

std::optional<int64_t> invoice_number_of(const store::StoredStatement& stored) {
  const std::string_view name = stored.resource;
  return name.starts_with(k_statement_prefix) ? parse_int(name.substr(k_statement_prefix.size())) : std::nullopt;
}

} // namespace tresor::bank
