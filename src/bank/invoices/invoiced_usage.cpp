#include "bank/invoices/invoiced_usage.hpp"

#include "bank/invoices/pricing_inputs.hpp"
#include "base/error.hpp"

#include <ranges>

namespace tresor::bank {
namespace {

// A month's last second is in it also where a change of zone has moved its start.
Month labelled(const Bank& bank, Window period) {
  return {.period = period,
          .label = period_label(period.to - 1, CalendarUnit::month, bank.calendar().zone_at(period.to - 1))};
}

// The usage before the first payer matters only if it has spent some of a prepayment.
Budget invoiced_budget(const Project& project) {
  Budget budget = *project.find_budget(k_money);
  budget.charging = Charging::invoiced;
  for (Grant& grant : budget.grants) {
    // What a project above passed down is still that project's prepayment, and must not pay twice.
    if (grant.is_transferred && grant.is_part_of_upper_budget) {
      grant.amount = 0;
      grant.withdrawals.clear();
    }
  }
  std::erase_if(budget.grants, [](const Grant& grant) { return grant.amount == 0 && !grant.takes_carry; });
  budget.start = std::min(budget.grants.empty() ? k_max_time : budget.start, project.first_invoiced());
  return budget;
}

// With edges there, a job that loses its price while it runs is counted as incomplete.
std::vector<Instant> changes_of_prices(const Bank& bank) {
  return change_times(rate_history(bank.ledger().rates(), {std::string(k_money)}));
}

// Each request with those of its edges that lie in the window, its end included.
std::vector<BudgetPeriods> requests_within(std::span<const BudgetPeriods> requests, Window window) {
  std::vector<BudgetPeriods> parts;
  parts.reserve(requests.size());
  for (const BudgetPeriods& request : requests) {
    parts.push_back({.budget = request.budget,
                     .edges = {std::ranges::lower_bound(request.edges, window.from),
                               std::ranges::upper_bound(request.edges, window.to)},
                     .is_itemised = request.is_itemised});
  }
  return parts;
}

// The edges of the months, and before them the start of any earlier prepayment.
std::vector<Instant> with_earliest_edge(std::vector<Instant> edges, std::span<const BudgetPeriods> requests) {
  Instant earliest = edges.front();
  for (const BudgetPeriods& request : requests) {
    earliest = std::min(earliest, request.edges.front());
  }
  if (earliest < edges.front()) {
    edges.insert(edges.begin(), earliest);
  }
  return edges;
}

// Takes the project's charges out of the months.
std::vector<Charge> take_charges(RecordedCharges& months, const std::string& project) {
  std::vector<Charge> charges;
  for (MonthCharges& month : std::views::values(months)) {
    if (auto own = month.charges.extract(project)) {
      std::ranges::move(own.mapped(), std::back_inserter(charges));
    }
  }
  return charges;
}

} // namespace

Month month_of(const Bank& bank, Window window) {
  constexpr int64_t k_longest_month = 33 * k_day; // With a change of zone.
  if (window.seconds() == 0 || window.seconds() > k_longest_month || bank.month_near(window.from) != window) {
    throw CallError("an invoice is for one month, such as --period 2025-03 or --period last-month");
  }
  return labelled(bank, window);
}

InvoicedUsage::InvoicedUsage(const Bank& bank, const Month& last, RecordedCharges recorded)
    : m_bank(bank), m_everyone{.accounts = {std::string(usage::AccountTree::k_root)}} {
  Instant first = last.period.from;
  for (const auto& [name, project] : bank.ledger().projects()) {
    if (project.first_invoiced() < last.period.to) {
      m_budgets.push_back(invoiced_budget(project));
      first = std::min(first, project.first_invoiced());
    }
  }
  m_budgets.push_back(
      {.project = &m_everyone, .resource = std::string(k_money), .start = first, .charging = Charging::not_invoiced});
  const std::vector<Instant> edges = bank.calendar().edges({.from = first, .to = last.period.to}, CalendarUnit::month);
  for (size_t end = 1; end < edges.size(); ++end) {
    m_months.push_back(labelled(bank, {.from = edges[end - 1], .to = edges[end]}));
  }
  m_unclaimed.resize(m_months.size());

  std::vector<const Budget*> budgets;
  std::ranges::transform(m_budgets, std::back_inserter(budgets), [](const Budget& budget) { return &budget; });
  const std::vector<Instant> month_starts = months_with_terms(bank, budgets, last.period.to);
  std::vector<Instant> moments = changes_of_prices(bank);
  moments.append_range(edges);
  std::vector<BudgetPeriods> requests;
  for (const Budget& budget : std::span(m_budgets).first(m_budgets.size() - 1)) {
    requests.push_back(budget_periods(budget, moments, month_starts, last.period.to));
  }
  requests.push_back({.budget = &all_jobs(), .edges = with_earliest_edge(edges, requests), .is_itemised = true});

  RecordedCharges months = charges_of_months(requests, std::move(recorded));
  m_histories.reserve(requests.size() - 1);
  for (const BudgetPeriods& request : std::span(requests).first(requests.size() - 1)) {
    m_histories.emplace_back(request, take_charges(months, request.budget->project->name), month_starts, k_max_time);
  }
}

// The last request is that of all_jobs(). Its periods are the months, so every job is seen, whoever pays for it.
RecordedCharges InvoicedUsage::charges_of_months(std::span<const BudgetPeriods> requests, RecordedCharges recorded) {
  const std::span<const Instant> edges = requests.back().edges;
  const PricingInputs inputs(m_bank);
  const auto digest_of = [&](const MonthCharges& month) {
    const Window window{.from = month.from, .to = *std::ranges::upper_bound(edges, month.from)};
    return inputs.digest(window, requests_within(requests, window), month.accounts);
  };
  const std::span<const Instant> starts = edges.first(edges.size() - 1);
  std::erase_if(recorded, [&](const auto& entry) {
    return !std::ranges::binary_search(starts, entry.first) || entry.second.digest != digest_of(entry.second);
  });
  // Months that adjoin take one pass.
  for (size_t first = 0, end = 0; end < edges.size(); ++end) {
    if (end == starts.size() || recorded.contains(edges[end])) {
      if (first < end) {
        price(requests_within(requests, {.from = edges[first], .to = edges[end]}));
      }
      first = end + 1;
    }
  }
  for (MonthCharges& month : std::views::values(m_priced_afresh)) {
    month.digest = digest_of(month);
  }
  recorded.insert_range(m_priced_afresh);
  return recorded;
}

void InvoicedUsage::price(std::span<const BudgetPeriods> requests) {
  const std::span<const Instant> edges = requests.back().edges;
  for (const Instant start : edges.first(edges.size() - 1)) {
    m_priced_afresh[start].from = start;
  }
  const auto month_at = [&](Instant moment) -> MonthCharges& {
    return std::prev(m_priced_afresh.upper_bound(moment))->second;
  };
  std::vector<std::vector<Charge>> charges;
  for (const BudgetPeriods& request : requests.first(requests.size() - 1)) {
    charges.emplace_back(std::max<size_t>(request.edges.size(), 1) - 1);
  }
  for_each_group_charge(m_bank, requests, {&model::Job::account},
                        [&](size_t request, size_t period, const store::Cluster& /*cluster*/, const model::Job& group,
                            const Charge& charge) {
                          const Instant start = requests[request].edges[period];
                          if (group.account) {
                            month_at(start).accounts.emplace(*group.account);
                          }
                          if (request < charges.size()) {
                            charges[request][period].add(charge);
                          } else if (const Month* month = month_starting(start)) {
                            add_unclaimed(month - m_months.data(), group, charge);
                          }
                        });
  for (size_t request = 0; request < charges.size(); ++request) {
    for (size_t period = 0; period < charges[request].size(); ++period) {
      month_at(requests[request].edges[period])
          .charges[requests[request].budget->project->name]
          .push_back(std::move(charges[request][period]));
    }
  }
}

void InvoicedUsage::add_unclaimed(size_t month, const model::Job& group, const Charge& charge) {
  Amount cost = 0;
  for (const PricedQuantity& item : charge.items.items()) {
    cost += cost_of(item.quantity, item.price);
  }
  if (cost > 0 || charge.incomplete.present > 0) {
    Unclaimed& sum = m_unclaimed[month][std::string(group.account.value_or(""))];
    // A job that a move of its account leaves without a payer has not arrived in the month anew.
    sum.jobs += std::max<int64_t>(charge.jobs, sum.jobs == 0 ? 1 : 0);
    sum.cost += cost;
  }
}

const Month* InvoicedUsage::month_starting(Instant start) const {
  const auto found = std::ranges::lower_bound(m_months, start, {}, [](const Month& one) { return one.period.from; });
  return found != m_months.end() && found->period.from == start ? &*found : nullptr;
}

void InvoicedUsage::for_each_job(const Month& month, const std::function<bool(const Project&)>& is_wanted,
                                 const OnJob& on_job) const {
  // The others are asked for no period, but still take their jobs from the projects above them.
  std::vector<BudgetPeriods> requests;
  for (const BudgetHistory& history : m_histories) {
    const Project& project = *history.budget().project;
    BudgetPeriods& request = requests.emplace_back(BudgetPeriods{.budget = &history.budget(), .is_itemised = true});
    if (project.has_payer(month.period.from) && is_wanted(project)) {
      request.edges = {month.period.from, month.period.to};
    }
  }
  for_each_job_charge(
      m_bank, requests,
      [&](size_t request, size_t /*period*/, const store::Cluster& cluster, const model::Job& job,
          const Charge& charge) { on_job(*requests[request].budget->project, cluster, job, charge.items); });
}

} // namespace tresor::bank
