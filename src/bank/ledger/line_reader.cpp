// The reverse of to_row().
#include "bank/ledger/line_details.hpp"
#include "bank/ledger/lines.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::bank {
namespace {

using namespace detail_name;

std::string detail_of(const store::JournalLine& row, const std::string& name) {
  const auto found = row.details.find(name);
  return found == row.details.end() ? "" : found->second;
}

int64_t number_of(const store::JournalLine& row, const std::string& name) {
  const std::optional<int64_t> number = parse_int(detail_of(row, name));
  if (!number) {
    throw Error("its {} is missing", name);
  }
  return *number;
}

std::vector<std::string> names_in(std::string_view list) {
  const std::vector<std::string_view> names = split(list, ',');
  return {names.begin(), names.end()};
}

std::optional<Line> read_grant_line(const store::JournalLine& row) {
  if (row.action == "open") {
    return OpenLine{.project = row.project, .accounts = names_in(row.account), .qos = row.qos, .cluster = row.cluster};
  }
  if (row.action == "retire") {
    return RetireLine{.project = row.project, .at = row.from};
  }
  if (row.action == "grant") {
    return GrantLine{.project = row.project,
                     .resource = row.resource,
                     .grant = row.grant,
                     .seconds = row.amount,
                     .valid = {.from = row.from, .to = row.to},
                     .id = detail_of(row, k_grant_id)};
  }
  if (row.action == "carry") {
    return CarryLine{.project = row.project,
                     .resource = row.resource,
                     .grant = row.grant,
                     .next_grant = number_of(row, k_next_grant),
                     .share = row.amount};
  }
  if (row.action == "withdraw") {
    return WithdrawalLine{.project = row.project,
                          .resource = row.resource,
                          .grant = row.grant,
                          .seconds = row.amount,
                          .at = row.from,
                          .grant_end = row.to};
  }
  if (row.action == "extend") {
    return ExtensionLine{.project = row.project, .resource = row.resource, .grant = row.grant, .new_end = row.to};
  }
  return std::nullopt;
}

std::optional<Line> read_price_line(const store::JournalLine& row) {
  if (row.action == "refund") {
    return RefundLine{.cluster = row.cluster,
                      .account = row.account,
                      .qos = row.qos,
                      .job = row.job,
                      .raw_id = row.job_id,
                      .submit = row.from,
                      .start = row.to,
                      .share = k_millionths - row.amount};
  }
  if (row.action == "rate") {
    const Place place{.cluster = row.cluster,
                      .partition = row.partition,
                      .node_class = row.node_class,
                      .gpu_type = row.gpu_type,
                      .qos = row.qos};
    return RateLine{{.unit = row.unit,
                     .resource = row.resource,
                     .place = place,
                     .valid = {.from = row.from, .to = row.to},
                     .price = row.amount}};
  }
  if (row.action == "payer") {
    return PayerLine{.project = row.project,
                     .from = row.from,
                     .payer = detail_of(row, k_payer),
                     .reference = detail_of(row, k_reference)};
  }
  if (row.action == "discount") {
    return DiscountLine{.project = row.project,
                        .from = row.from,
                        .discount = {.amount = row.amount, .resources = names_in(row.resource)}};
  }
  if (row.action == "free") {
    return FreeAmountLine{
        .project = row.project, .from = row.from, .free = {.amount = row.amount, .resources = names_in(row.resource)}};
  }
  return std::nullopt;
}

std::optional<Line> read_period_line(const store::JournalLine& row) {
  if (row.action == "close") {
    return CloseLine{.period = {.from = row.from, .to = row.to},
                     .zone = detail_of(row, k_zone),
                     .currency = row.unit,
                     .lacks_jobs = row.details.contains(k_lacks_jobs)};
  }
  if (row.action == "issue") {
    return IssueLine{.period = {.from = row.from, .to = row.to},
                     .month = detail_of(row, k_month),
                     .date = detail_of(row, k_date),
                     .tax_share = row.amount,
                     .issuer = detail_of(row, k_issuer),
                     .footer = detail_of(row, k_footer)};
  }
  if (row.action == "invoice") {
    return InvoiceLine{.number = number_of(row, k_number),
                       .payer = detail_of(row, k_payer),
                       .address = detail_of(row, k_address),
                       .currency = row.unit,
                       .net_hundredths = number_of(row, k_net),
                       .tax_hundredths = number_of(row, k_tax)};
  }
  if (row.action == "accept") {
    return AcceptanceLine{.month = detail_of(row, k_month), .problem = detail_of(row, k_problem), .jobs = row.amount};
  }
  return std::nullopt;
}

std::optional<Line> read_limit_line(const store::JournalLine& row) {
  if (row.action == "cap" || row.action == "uncap") {
    return CapLine{.project = row.project,
                   .resource = row.resource,
                   .user = detail_of(row, k_user),
                   .seconds = row.action == "cap" ? std::optional(row.amount) : std::nullopt,
                   .valid = {.from = row.from, .to = row.to}};
  }
  if (row.action == "alert") {
    return AlertLine{
        .project = row.project, .resource = row.resource, .user = detail_of(row, k_user), .percent_spent = row.amount};
  }
  if (row.action == "push" || row.action == "unpush") {
    return PushLine{.project = row.project,
                    .key = {.cluster = row.cluster,
                            .account = row.account,
                            .user = detail_of(row, k_user),
                            .resource = row.resource},
                    .limit_minutes = row.action == "push" ? std::optional(row.amount) : std::nullopt};
  }
  return std::nullopt;
}

} // namespace

bool is_of_bank(const store::JournalLine& row) {
  return !row.action.starts_with("org ") && !row.action.starts_with("notify ");
}

Line from_row(const store::JournalLine& row) {
  if (row.amount < 0) {
    throw Error("an amount is negative");
  }
  for (const auto read : {read_price_line, read_grant_line, read_period_line, read_limit_line}) {
    if (std::optional<Line> line = read(row)) {
      return std::move(*line);
    }
  }
  throw Error("the action {} is unknown to this version of tresor", in_quotes(row.action));
}

std::vector<Line> lines_of_bank(const store::JournalEntry& entry) {
  std::vector<Line> lines;
  for (const store::JournalLine& row : entry.lines) {
    if (is_of_bank(row)) {
      lines.push_back(from_row(row));
    }
  }
  return lines;
}

} // namespace tresor::bank
