#include "bank/invoices/draft.hpp"

#include "bank/invoices/issued.hpp"
#include "bank/invoices/job_changes.hpp"
#include "bank/ledger/statement.hpp"
#include "base/text.hpp"

#include <cmath>

#include <fmt/ranges.h>

namespace tresor::bank {
namespace {

std::string lines_of(const Settings& settings, std::string_view key) {
  return fmt::format("{}", fmt::join(settings.list(key), "\n"));
}

IssueLine issue_line(const Bank& bank, const Month& month) {
  const double percent = bank.settings().decimal("tax_percent").value_or(0);
  if (!(percent >= 0 && percent <= 100)) {
    bank.settings().refuse("tax_percent must be from 0 to 100");
  }
  return {.period = month.period,
          .month = month.label,
          .date = bank.zone().date(bank.now()),
          .tax_share = std::llround(percent * k_millionths / 100),
          .issuer = lines_of(bank.settings(), "address"),
          .footer = lines_of(bank.settings(), "invoice_footer")};
}

std::vector<InvoiceItem> items_of_month(const InvoiceItem& blank, const MonthOfTerms& month) {
  std::vector<InvoiceItem> items;
  for (const PricedQuantity& use : month.usage.items()) {
    items.emplace_back(blank).hundredths = use.hundredths();
    items.back().usage.add(use);
  }
  const auto reduce = [&](ItemKind kind, int64_t hundredths, const Reduction& reduction) {
    if (hundredths != 0) {
      InvoiceItem& item = items.emplace_back(blank);
      item.kind = kind;
      item.hundredths = -hundredths;
      item.reduction = reduction;
    }
  };
  const MonthTotal total = apply_terms(month.usage, *month.terms);
  reduce(ItemKind::discount, total.discount, month.terms->discount);
  reduce(ItemKind::free, total.free, month.terms->free);
  reduce(ItemKind::prepaid, total.net() - hundredths_of(month.settled), {});
  return items;
}

const std::string& payer_in(const Project& project, const Month& month) {
  return value_at(project.terms, month.period.from)->payer;
}

void for_each_part(const store::Cluster& cluster, const model::Job& job, const Month& month, const PricedUsage& usage,
                   const std::function<void(const JobPart&)>& on_part) {
  const std::string label = model::job_label(job);
  const std::string user = printable(job.user.value_or(""));
  const std::string cluster_name = printable(cluster.name);
  for (const PricedQuantity& use : usage.items()) {
    on_part({.job = label,
             .submit = job.submit.value_or(0),
             .user = user,
             .cluster = cluster_name,
             .month = month.label,
             .use = use});
  }
}

} // namespace

InvoiceDraft::InvoiceDraft(const Bank& bank, const Month& month, Compared compared)
    : m_bank(bank), m_month(month), m_issue(issue_line(bank, month)),
      m_usage(bank, month, recorded_charges(bank.journal())), m_issued(issued_invoices(bank)),
      m_objections(find_objections(bank, m_usage)) {
  for (const Invoice& invoice : m_issued.invoices) {
    for (const InvoiceItem& item : invoice.items) {
      Invoiced& sum = m_invoiced[{item.project, item.month}];
      sum.hundredths += item.hundredths;
      sum.usage.add(item.usage);
      if (!std::ranges::contains(sum.invoices, &invoice)) {
        sum.invoices.push_back(&invoice);
      }
    }
  }
  if (compared == Compared::jobs) {
    find_changed_jobs();
  }
  std::map<std::string, std::vector<InvoiceItem>> items_by_payer;
  for (const BudgetHistory& history : m_usage.histories()) {
    add_project(history, items_by_payer);
  }
  for (auto& [payer, items] : items_by_payer) {
    add_invoice(payer, std::move(items));
  }
  m_set.job_parts = [this](const Invoice& invoice, const std::string& project) {
    if (!m_job_parts) {
      read_job_parts();
    }
    return (*m_job_parts)[{invoice.head.payer, project}];
  };
}

// A month that is not priced afresh has the jobs that the last issue found.
void InvoiceDraft::find_changed_jobs() {
  for (const Month& month : m_usage.months()) {
    if (month.period.to > m_bank.ledger().invoiced_until() || !m_usage.priced_afresh().contains(month.period.from)) {
      continue;
    }
    std::map<std::string, JobChecksum> checksums; // By project.
    for_each_difference(
        month, [](const Project& /*project*/) { return true; },
        [&](const Project& project, const JobPart& part) { checksums[project.name].add(part); });
    for (const auto& [project, checksum] : checksums) {
      m_invoiced[{project, month.label}].has_changed_jobs = checksum.has_changes();
    }
  }
}

void InvoiceDraft::add_project(const BudgetHistory& history,
                               std::map<std::string, std::vector<InvoiceItem>>& items_by_payer) {
  const std::string& project = history.budget().project->name;
  std::vector<std::pair<std::string, InvoiceItem>> corrections; // With their payers.
  for (const MonthOfTerms& own : history.months()) {
    const Month* month = m_usage.month_starting(own.start);
    if (month == nullptr || own.terms->payer.empty()) {
      continue;
    }
    InvoiceItem item{.project = project, .reference = own.terms->reference, .month = month->label};
    if (month->period.to <= m_bank.ledger().invoiced_until()) {
      const Invoiced& invoiced = m_invoiced[{project, month->label}];
      item.kind = ItemKind::correction;
      item.hundredths = hundredths_of(own.settled) - invoiced.hundredths;
      item.usage = own.usage;
      item.usage.subtract(invoiced.usage);
      if (item.hundredths != 0 || !item.usage.empty() || invoiced.has_changed_jobs) {
        check_currency(item, invoiced);
        m_corrected[month->label].insert(project);
        corrections.emplace_back(own.terms->payer, std::move(item));
      }
    } else if (!own.usage.empty() && month->period == m_month.period) {
      items_by_payer[own.terms->payer].append_range(items_of_month(item, own));
    } else if (!own.usage.empty() && (m_skipped_month == nullptr || month < m_skipped_month)) {
      m_skipped_month = month;
    }
  }
  for (auto& [payer, item] : corrections) {
    items_by_payer[payer].push_back(std::move(item));
  }
}

void InvoiceDraft::check_currency(const InvoiceItem& correction, const Invoiced& invoiced) {
  const std::string earlier = invoiced.invoices.empty() ? "" : invoiced.invoices.front()->head.currency;
  if (!earlier.empty() && earlier != m_bank.currency()) {
    m_objections.push_back(
        {.acceptance = {.month = correction.month, .problem = std::string(k_other_currency)},
         .text =
             fmt::format("{} was invoiced in {} for {}, but its correction would be in {}. Amounts are not converted.",
                         correction.project, earlier, correction.month,
                         m_bank.currency().empty() ? "no currency" : m_bank.currency())});
  }
}

void InvoiceDraft::add_invoice(const std::string& payer, std::vector<InvoiceItem> items) {
  int64_t net = 0;
  for (const InvoiceItem& item : items) {
    net += item.hundredths;
  }
  m_set.invoices.push_back({.issue = m_issue,
                            .head = {.payer = payer,
                                     .address = lines_of(m_bank.settings().section("payers"), payer),
                                     .currency = m_bank.currency(),
                                     .net_hundredths = net,
                                     .tax_hundredths = share_of(net, m_issue.tax_share)},
                            .items = std::move(items)});
}

void InvoiceDraft::read_job_parts() {
  m_job_parts.emplace();
  m_usage.for_each_job(
      m_month, [](const Project& /*project*/) { return true; },
      [&](const Project& project, const store::Cluster& cluster, const model::Job& job, const PricedUsage& usage) {
        std::string& text = (*m_job_parts)[{payer_in(project, m_month), project.name}];
        for_each_part(cluster, job, m_month, usage, [&](const JobPart& part) { append_job_part(text, part); });
      });
  for (const Month& month : m_usage.months()) {
    if (m_corrected.contains(month.label)) {
      add_changed_jobs(month);
    }
  }
}

void InvoiceDraft::for_each_difference(const Month& month, const std::function<bool(const Project&)>& is_wanted,
                                       const std::function<void(const Project&, const JobPart&)>& on_part) {
  for (const BudgetHistory& history : m_usage.histories()) {
    const Project& project = *history.budget().project;
    if (!is_wanted(project)) {
      continue;
    }
    for (const Invoice* invoice : m_invoiced[{project.name, month.label}].invoices) {
      const std::string text = m_issued.job_parts(*invoice, project.name);
      for (JobPart& part : decode_job_parts(text)) {
        if (part.month == month.label) {
          part.use.quantity = -part.use.quantity;
          part.cluster = present_cluster_name(part.cluster, m_bank.clusters());
          on_part(project, part);
        }
      }
    }
  }
  m_usage.for_each_job(
      month, is_wanted,
      [&](const Project& project, const store::Cluster& cluster, const model::Job& job, const PricedUsage& usage) {
        for_each_part(cluster, job, month, usage, [&](const JobPart& part) { on_part(project, part); });
      });
}

void InvoiceDraft::add_changed_jobs(const Month& month) {
  std::map<std::string, JobChanges> changes; // By project.
  for_each_difference(
      month, [&](const Project& project) { return m_corrected.at(month.label).contains(project.name); },
      [&](const Project& project, const JobPart& part) { changes[project.name].add(part); });
  for (const auto& [project, own] : changes) {
    own.append_to((*m_job_parts)[{payer_in(m_bank.ledger().project(project), month), project}], month.label);
  }
}

std::vector<std::string> InvoiceDraft::notes() const {
  std::vector<std::string> notes;
  if (!m_set.invoices.empty() && (m_bank.currency().empty() || m_issue.issuer.empty())) {
    notes.push_back(fmt::format("The invoices have no {0}, since the setting bank.{0} is missing.",
                                m_bank.currency().empty() ? "currency" : "address"));
  }
  for (const store::Cluster& cluster : m_bank.clusters()) {
    if (const int64_t jobs = m_bank.site().snapshot.contents(cluster).undated_jobs; jobs > 0) {
      notes.push_back(
          fmt::format("Not invoiced, for lack of dates: {} of {}.", counted(jobs, "job"), printable(cluster.name)));
    }
  }
  return notes;
}

} // namespace tresor::bank
