#include "bank/ledger/lines.hpp"

#include "bank/ledger/line_details.hpp"

#include <fmt/ranges.h>

// All kinds share one table, and what has no column in it is a detail. So is a text that may hold a login, since
// erasing a person rewrites those. Only this file and line_reader.cpp know the layout. It is stored, so it never
// changes.

namespace tresor::bank {
namespace {

using namespace detail_name;

std::string comma_list(const std::vector<std::string>& names) {
  return fmt::format("{}", fmt::join(names, ","));
}

std::map<std::string, std::string> without_empty(std::map<std::string, std::string> details) {
  std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
  return details;
}

store::JournalLine row_of(const OpenLine& line) {
  return {.action = "open",
          .project = line.project,
          .cluster = line.cluster,
          .account = comma_list(line.accounts),
          .qos = line.qos};
}

store::JournalLine row_of(const GrantLine& line) {
  return {.action = "grant",
          .project = line.project,
          .resource = line.resource,
          .amount = line.seconds,
          .from = line.valid.from,
          .to = line.valid.to,
          .grant = line.grant,
          .details = without_empty({{k_grant_id, line.id}})};
}

store::JournalLine row_of(const WithdrawalLine& line) {
  return {.action = "withdraw",
          .project = line.project,
          .resource = line.resource,
          .amount = line.seconds,
          .from = line.at,
          .to = line.grant_end,
          .grant = line.grant};
}

store::JournalLine row_of(const ExtensionLine& line) {
  return {
      .action = "extend", .project = line.project, .resource = line.resource, .to = line.new_end, .grant = line.grant};
}

store::JournalLine row_of(const RateLine& line) {
  const Rate& rate = line.rate;
  return {.action = "rate",
          .resource = rate.resource,
          .amount = rate.price,
          .from = rate.valid.from,
          .to = rate.valid.to,
          .cluster = rate.place.cluster,
          .qos = rate.place.qos,
          .partition = rate.place.partition,
          .node_class = rate.place.node_class,
          .gpu_type = rate.place.gpu_type,
          .unit = rate.unit};
}

store::JournalLine row_of(const RefundLine& line) {
  return {.action = "refund",
          .amount = k_millionths - line.share,
          .from = line.submit,
          .to = line.start,
          .cluster = line.cluster,
          .account = line.account,
          .qos = line.qos,
          .job = line.job,
          .job_id = line.raw_id};
}

store::JournalLine row_of(const RetireLine& line) {
  return {.action = "retire", .project = line.project, .from = line.at};
}

store::JournalLine row_of(const CarryLine& line) {
  return {.action = "carry",
          .project = line.project,
          .resource = line.resource,
          .amount = line.share,
          .grant = line.grant,
          .details = {{k_next_grant, std::to_string(line.next_grant)}}};
}

store::JournalLine row_of(const PayerLine& line) {
  return {.action = "payer",
          .project = line.project,
          .from = line.from,
          .details = without_empty({{k_payer, line.payer}, {k_reference, line.reference}})};
}

store::JournalLine row_of(const DiscountLine& line) {
  return {.action = "discount",
          .project = line.project,
          .resource = comma_list(line.discount.resources),
          .amount = line.discount.amount,
          .from = line.from};
}

store::JournalLine row_of(const FreeAmountLine& line) {
  return {.action = "free",
          .project = line.project,
          .resource = comma_list(line.free.resources),
          .amount = line.free.amount,
          .from = line.from};
}

store::JournalLine row_of(const CapLine& line) {
  return {.action = line.seconds ? "cap" : "uncap",
          .project = line.project,
          .resource = line.resource,
          .amount = line.seconds.value_or(0),
          .from = line.valid.from,
          .to = line.valid.to,
          .details = {{k_user, line.user}}};
}

store::JournalLine row_of(const CloseLine& line) {
  return {.action = "close",
          .from = line.period.from,
          .to = line.period.to,
          .unit = line.currency,
          .details = without_empty({{k_zone, line.zone}, {k_lacks_jobs, line.lacks_jobs ? "1" : ""}})};
}

store::JournalLine row_of(const IssueLine& line) {
  return {.action = "issue",
          .amount = line.tax_share,
          .from = line.period.from,
          .to = line.period.to,
          .details = without_empty(
              {{k_month, line.month}, {k_date, line.date}, {k_issuer, line.issuer}, {k_footer, line.footer}})};
}

store::JournalLine row_of(const InvoiceLine& line) {
  return {.action = "invoice",
          .unit = line.currency,
          .details = without_empty({{k_number, std::to_string(line.number)},
                                    {k_net, std::to_string(line.net_hundredths)},
                                    {k_tax, std::to_string(line.tax_hundredths)},
                                    {k_payer, line.payer},
                                    {k_address, line.address}})};
}

store::JournalLine row_of(const AcceptanceLine& line) {
  return {.action = "accept", .amount = line.jobs, .details = {{k_month, line.month}, {k_problem, line.problem}}};
}

store::JournalLine row_of(const AlertLine& line) {
  return {.action = "alert",
          .project = line.project,
          .resource = line.resource,
          .amount = line.percent_spent,
          .details = without_empty({{k_user, line.user}})};
}

store::JournalLine row_of(const PushLine& line) {
  return {.action = line.limit_minutes ? "push" : "unpush",
          .project = line.project,
          .resource = line.key.resource,
          .amount = line.limit_minutes.value_or(0),
          .cluster = line.key.cluster,
          .account = line.key.account,
          .details = without_empty({{k_user, line.key.user}})};
}

} // namespace

store::JournalLine to_row(const Line& line) {
  return std::visit([](const auto& kind) { return row_of(kind); }, line);
}

} // namespace tresor::bank
