#include "bank/pricing/charges.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "usage/logins.hpp"

#include <set>

namespace tresor::bank {
namespace {

std::vector<const Budget*> budgets_of(std::span<const BudgetPeriods> requests) {
  std::vector<const Budget*> budgets;
  for (const BudgetPeriods& periods : requests) {
    budgets.push_back(periods.budget);
  }
  return budgets;
}

// Where any meter or rate has an edge, within the time that the meters cover.
std::vector<Instant> common_edges(std::span<const BudgetPeriods> requests, const Tariff& tariff) {
  std::set<Instant> edges;
  for (const BudgetPeriods& periods : requests) {
    if (periods.edges.size() > 1) {
      edges.insert(periods.edges.begin(), periods.edges.end());
    }
  }
  for (const Instant moment : tariff.change_times()) {
    if (!edges.empty() && *edges.begin() < moment && moment < *edges.rbegin()) {
      edges.insert(moment);
    }
  }
  return {edges.begin(), edges.end()};
}

std::optional<size_t> period_at(std::span<const Instant> edges, Instant moment) {
  const auto next = std::ranges::upper_bound(edges, moment);
  return next == edges.begin() || next == edges.end() ? std::nullopt : std::optional(next - edges.begin() - 1);
}

JobFilter jobs_in(const Tariff& tariff, Window window, const std::vector<int64_t>& ids = {}) {
  const Condition has_id = ids.empty() ? Condition() : any_of({is_in(&Job::id, ids), is_in(&Job::base_id, ids)});
  return {all_of({tariff.condition(), equals(&Job::started, 1), present_in(window), has_id}), window, ids};
}

// A group is told from the last by its text, since the job that stands for it is only borrowed.
void write_key(std::string& key, const Job& group, const JobColumns& columns) {
  key.clear();
  for (const JobColumn column : columns) {
    if (!column->is_set(group)) {
      key += '\1';
    } else if (column->number != nullptr) {
      key += std::to_string(*(group.*column->number));
    } else {
      key += *(group.*column->text);
    }
    key += '\0';
  }
}

void add_tallies(const Bank& bank, const Cluster& cluster, const Tariff& tariff,
                 std::span<const BudgetPeriods> requests, std::span<const Instant> edges,
                 std::vector<std::vector<Charge>>& charges) {
  std::string key;
  std::optional<std::string> last_key;
  Tariff::Match subject;
  const auto add = [&](const Job& group, size_t period, const Tally& tally) {
    if (period == Snapshot::k_undated) {
      return;
    }
    if (write_key(key, group, tariff.columns()); key != last_key) {
      subject = tariff.subject(group);
      last_key = key;
    }
    for (const size_t index : subject.budgets) {
      const auto own_period = period_at(requests[index].edges, edges[period]);
      if (!own_period) {
        continue;
      }
      const Cost cost = tariff.cost(subject, index, tally.usage, edges[period]);
      const bool opens_period = requests[index].edges[*own_period] == edges[period];
      Charge& charge = charges[index][*own_period];
      charge.charged += cost.amount;
      charge.incomplete += cost.incomplete_jobs(opens_period ? tally.present : tally.arriving);
      charge.newly_incomplete += cost.incomplete_jobs(tally.arriving);
    }
  };
  bank.site().snapshot.tally(cluster, jobs_in(tariff, {edges.front(), edges.back()}), tariff.columns(), edges, add);
}

Charge charge_of(const Tariff& tariff, const Tariff::Match& subject, size_t budget, const Job& job, Window window,
                 std::span<const Instant> rate_edges) {
  Charge charge;
  for (Instant from = window.from; from < window.to;) {
    const auto next = std::ranges::upper_bound(rate_edges, from);
    const Instant to = next == rate_edges.end() ? window.to : std::min(*next, window.to);
    if (const int64_t seconds = seconds_run(job, {from, to}); seconds > 0) {
      const Cost cost = tariff.cost(subject, budget, usage_of(job, seconds), from);
      charge.charged += cost.amount;
      charge.incomplete |= cost.incomplete_jobs(counts_of(job));
    }
    from = to;
  }
  return charge;
}

void scan_charges(const Bank& bank, const Cluster& cluster, const Tariff& tariff,
                  std::span<const BudgetPeriods> requests, const JobFilter& filter, const OnJobCharge& on_charge) {
  const std::vector<Instant> rate_edges = tariff.change_times();
  const JobColumns columns =
      joined({tariff.columns(), allocation_columns(), run_columns(), refund_columns(), {&Job::user, &Job::uid}});
  const Logins logins(bank.facts(cluster));
  bank.site().snapshot.scan(cluster, {filter, columns}, [&](Job job, std::span<const Step> /*steps*/) {
    if (!job.run_start || !job.run_end) {
      return true;
    }
    const Tariff::Match subject = tariff.subject(job);
    const Name login(logins.of(job));
    job.user = login;
    const bool is_refunded = bank.ledger().refund_of(cluster.name, job) != 0;
    for (const size_t index : subject.budgets) {
      const std::vector<Instant>& edges = requests[index].edges;
      size_t period = std::max<ptrdiff_t>(std::ranges::upper_bound(edges, *job.run_start) - edges.begin() - 1, 0);
      for (; period + 1 < edges.size() && edges[period] < *job.run_end; ++period) {
        Charge charge = charge_of(tariff, subject, index, job, {edges[period], edges[period + 1]}, rate_edges);
        charge.refunded = is_refunded ? charge.charged : 0;
        if (charge.charged != 0 || charge.incomplete != 0) {
          on_charge(index, period, cluster, job, charge);
        }
      }
    }
    return true;
  });
}

// When the first of the budgets is first charged on the cluster, or k_forever.
Instant first_start(std::span<const Budget* const> budgets, const Cluster& cluster) {
  Instant first = k_forever;
  for (const Budget* budget : budgets) {
    if (!budget->grants.empty() && budget->project->covers(cluster.name)) {
      first = std::min(first, budget->start());
    }
  }
  return first;
}

} // namespace

std::vector<std::vector<Charge>> sum_charges(const Bank& bank, std::span<const BudgetPeriods> requests,
                                             std::span<const Rate> rates) {
  std::vector<std::vector<Charge>> charges;
  for (const BudgetPeriods& periods : requests) {
    charges.emplace_back(std::max<size_t>(periods.edges.size(), 1) - 1);
  }
  const std::vector<int64_t> refunded_ids = bank.ledger().refunded_ids();
  for (const Cluster& cluster : bank.clusters()) {
    const Tariff tariff(bank, cluster, budgets_of(requests), rates);
    const std::vector<Instant> edges = common_edges(requests, tariff);
    if (tariff.charges_nothing() || edges.empty()) {
      continue;
    }
    add_tallies(bank, cluster, tariff, requests, edges, charges);
    if (!refunded_ids.empty()) {
      scan_charges(bank, cluster, tariff, requests, jobs_in(tariff, {edges.front(), edges.back()}, refunded_ids),
                   [&](size_t periods, size_t period, const Cluster& /*cluster*/, const Job& /*job*/,
                       const Charge& charge) { charges[periods][period].refunded += charge.refunded; });
    }
  }
  return charges;
}

void for_each_job_charge(const Bank& bank, std::span<const BudgetPeriods> requests, const OnJobCharge& on_charge,
                         const std::vector<int64_t>& ids) {
  for (const Cluster& cluster : bank.clusters()) {
    const Tariff tariff(bank, cluster, budgets_of(requests), bank.ledger().rates());
    const std::vector<Instant> edges = common_edges(requests, tariff);
    if (!tariff.charges_nothing() && !edges.empty()) {
      scan_charges(bank, cluster, tariff, requests, jobs_in(tariff, {edges.front(), edges.back()}, ids), on_charge);
    }
  }
}

BudgetHistory::BudgetHistory(const BudgetPeriods& periods, std::vector<Charge> charges)
    : m_budget(periods.budget), m_edges(periods.edges), m_charges(std::move(charges)), m_totals(1),
      m_pool(periods.budget->grants) {
  for (size_t period = 0; period < m_charges.size(); ++period) {
    m_pool.begin_period(m_edges[period]);
    m_pool.spend(m_charges[period].charged, m_charges[period].refunded);
    m_pool.end_period(m_edges[period + 1]);
    m_totals.push_back(m_pool.totals());
  }
  m_pool.begin_period(m_edges.back());
}

BudgetTotals BudgetHistory::before(Instant edge) const {
  const auto place = std::ranges::lower_bound(m_edges, edge);
  return place == m_edges.end() ? m_pool.totals() : m_totals[place - m_edges.begin()];
}

int64_t BudgetHistory::incomplete_jobs(Window window) const {
  int64_t jobs = 0;
  const size_t first = std::ranges::lower_bound(m_edges, window.from) - m_edges.begin();
  for (size_t period = first; period < m_charges.size() && m_edges[period] < window.to; ++period) {
    // A job can become incomplete while it runs, when a rate ends.
    jobs = std::max(jobs + m_charges[period].newly_incomplete, m_charges[period].incomplete);
  }
  return jobs;
}

std::vector<BudgetHistory> replay_budgets(const Bank& bank, std::span<const Budget* const> budgets,
                                          std::span<const Instant> marks, Instant until) {
  std::vector<BudgetPeriods> requests;
  for (const Budget* budget : budgets) {
    std::vector<Instant> edges = GrantPool(budget->grants).change_times();
    edges.append_range(marks);
    std::erase_if(edges, [&, start = budget->start()](Instant edge) { return edge < start || edge >= until; });
    edges.push_back(until);
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    requests.push_back({budget, std::move(edges)});
  }
  std::vector<std::vector<Charge>> charges = sum_charges(bank, requests, bank.ledger().rates());
  std::vector<BudgetHistory> histories;
  histories.reserve(requests.size());
  for (size_t index = 0; index < requests.size(); ++index) {
    histories.emplace_back(requests[index], std::move(charges[index]));
  }
  return histories;
}

std::vector<std::string> data_notes(const Bank& bank, std::span<const Budget* const> budgets, Instant until) {
  std::set<std::string> notes;
  for (const Budget* budget : budgets) {
    if (const Project& project = *budget->project; bank.known_until(project) == k_dawn) {
      const std::string place = project.cluster.empty() ? "" : " of the cluster " + project.cluster;
      notes.insert(fmt::format("The store holds no jobs{}, so nothing is charged for them yet.", place));
    }
  }
  for (const Cluster& cluster : bank.clusters()) {
    if (std::ranges::none_of(budgets, [&](const Budget* budget) { return budget->project->covers(cluster.name); })) {
      continue;
    }
    if (const Instant seen = last_seen(cluster); seen != k_dawn && seen < until && bank.is_stale(seen)) {
      notes.insert(fmt::format("The jobs of {} are known up to {}; later ones are not charged yet.", cluster.name,
                               moment_text(seen, bank.zone())));
    }
    // Holidays or maintenance can explain a shorter time without jobs.
    constexpr int64_t k_longest_pause = 14 * k_day;
    const Holdings held = bank.site().snapshot.holdings(cluster);
    if (const Instant start = first_start(budgets, cluster); start < held.period.from - k_longest_pause) {
      notes.insert(fmt::format("A grant starts on {}, but no job of {} before {} is known or charged.",
                               bank.zone().date(start), cluster.name, bank.zone().date(held.period.from)));
    }
    if (const int64_t undated = held.undated_jobs; undated > 0) {
      notes.insert(fmt::format("Not charged, for lack of dates: {} of {}.", counted(undated, "job"), cluster.name));
    }
  }
  return {notes.begin(), notes.end()};
}

std::string incomplete_note(const Budget& budget, int64_t jobs) {
  std::string_view cause = "the count is unknown; 'tresor doctor' says why";
  if (is_priced(budget.resource)) {
    cause = "a count, node class or GPU type is unknown, or no rate fits";
  } else if (!gpu_type_of(budget.resource).empty()) {
    cause = "the number or type of GPUs is unknown";
  }
  return fmt::format("The {} charge of {} is incomplete: for {}, {}.", budget.resource, budget.project->name,
                     counted(jobs, "job"), cause);
}

} // namespace tresor::bank
