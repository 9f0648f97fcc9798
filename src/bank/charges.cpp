#include "bank/charges.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "usage/logins.hpp"

#include <set>

namespace tresor::bank {
namespace {

std::vector<const Budget*> budgets_of(std::span<const Meter> meters) {
  std::vector<const Budget*> budgets;
  for (const Meter& meter : meters) {
    budgets.push_back(meter.budget);
  }
  return budgets;
}

// Where any meter or rate has an edge, within the time that the meters cover.
std::vector<Instant> common_edges(std::span<const Meter> meters, const Tariff& tariff) {
  std::set<Instant> edges;
  for (const Meter& meter : meters) {
    if (meter.edges.size() > 1) {
      edges.insert(meter.edges.begin(), meter.edges.end());
    }
  }
  for (const Instant moment : tariff.turning_points()) {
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

void add_tallies(const Bank& bank, const Cluster& cluster, const Tariff& tariff, std::span<const Meter> meters,
                 std::span<const Instant> edges, std::vector<std::vector<Charge>>& charges) {
  std::string key;
  std::optional<std::string> last_key;
  Tariff::Subject subject;
  const auto add = [&](const Job& group, size_t period, const Tally& tally) {
    if (period == Snapshot::k_undated) {
      return;
    }
    if (write_key(key, group, tariff.columns()); key != last_key) {
      subject = tariff.subject(group);
      last_key = key;
    }
    for (const size_t index : subject.budgets) {
      const auto own_period = period_at(meters[index].edges, edges[period]);
      if (!own_period) {
        continue;
      }
      const Cost cost = tariff.cost(subject, index, tally.usage, edges[period]);
      const bool opens_period = meters[index].edges[*own_period] == edges[period];
      Charge& charge = charges[index][*own_period];
      charge.charged += cost.amount;
      charge.incomplete += cost.incomplete_jobs(opens_period ? tally.present : tally.arriving);
      charge.newly_incomplete += cost.incomplete_jobs(tally.arriving);
    }
  };
  bank.site().snapshot.tally(cluster, jobs_in(tariff, {edges.front(), edges.back()}), tariff.columns(), edges, add);
}

Charge charge_of(const Tariff& tariff, const Tariff::Subject& subject, size_t budget, const Job& job, Window window,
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

void scan_charges(const Bank& bank, const Cluster& cluster, const Tariff& tariff, std::span<const Meter> meters,
                  const JobFilter& filter, const OnJobCharge& on_charge) {
  const std::vector<Instant> rate_edges = tariff.turning_points();
  const JobColumns columns =
      joined({tariff.columns(), allocation_columns(), run_columns(), refund_columns(), {&Job::user, &Job::uid}});
  const Logins logins(bank.facts(cluster));
  bank.site().snapshot.scan(cluster, {filter, columns}, [&](Job job, std::span<const Step> /*steps*/) {
    if (!job.run_start || !job.run_end) {
      return true;
    }
    const Tariff::Subject subject = tariff.subject(job);
    const Name login(logins.of(job));
    job.user = login;
    const bool is_refunded = bank.book().refund_of(cluster.name, job) != 0;
    for (const size_t index : subject.budgets) {
      const std::vector<Instant>& edges = meters[index].edges;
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

std::vector<std::vector<Charge>> measure(const Bank& bank, std::span<const Meter> meters, std::span<const Rate> rates) {
  std::vector<std::vector<Charge>> charges;
  for (const Meter& meter : meters) {
    charges.emplace_back(std::max<size_t>(meter.edges.size(), 1) - 1);
  }
  const std::vector<int64_t> refunded_ids = bank.book().refunded_ids();
  for (const Cluster& cluster : bank.clusters()) {
    const Tariff tariff(bank, cluster, budgets_of(meters), rates);
    const std::vector<Instant> edges = common_edges(meters, tariff);
    if (tariff.charges_nothing() || edges.empty()) {
      continue;
    }
    add_tallies(bank, cluster, tariff, meters, edges, charges);
    if (!refunded_ids.empty()) {
      scan_charges(bank, cluster, tariff, meters, jobs_in(tariff, {edges.front(), edges.back()}, refunded_ids),
                   [&](size_t meter, size_t period, const Cluster& /*cluster*/, const Job& /*job*/,
                       const Charge& charge) { charges[meter][period].refunded += charge.refunded; });
    }
  }
  return charges;
}

void itemise(const Bank& bank, std::span<const Meter> meters, const OnJobCharge& on_charge,
             const std::vector<int64_t>& ids) {
  for (const Cluster& cluster : bank.clusters()) {
    const Tariff tariff(bank, cluster, budgets_of(meters), bank.book().rates());
    const std::vector<Instant> edges = common_edges(meters, tariff);
    if (!tariff.charges_nothing() && !edges.empty()) {
      scan_charges(bank, cluster, tariff, meters, jobs_in(tariff, {edges.front(), edges.back()}, ids), on_charge);
    }
  }
}

Course::Course(const Meter& meter, std::vector<Charge> charges)
    : m_budget(meter.budget), m_edges(meter.edges), m_charges(std::move(charges)), m_positions(1),
      m_purse(meter.budget->grants) {
  for (size_t period = 0; period < m_charges.size(); ++period) {
    m_purse.begin_period(m_edges[period]);
    m_purse.spend(m_charges[period].charged, m_charges[period].refunded);
    m_purse.end_period(m_edges[period + 1]);
    m_positions.push_back(m_purse.position());
  }
  m_purse.begin_period(m_edges.back());
}

Position Course::before(Instant edge) const {
  const auto place = std::ranges::lower_bound(m_edges, edge);
  return place == m_edges.end() ? m_purse.position() : m_positions[place - m_edges.begin()];
}

int64_t Course::incomplete_jobs(Window window) const {
  int64_t jobs = 0;
  const size_t first = std::ranges::lower_bound(m_edges, window.from) - m_edges.begin();
  for (size_t period = first; period < m_charges.size() && m_edges[period] < window.to; ++period) {
    // A job can become incomplete while it runs, when a rate ends.
    jobs = std::max(jobs + m_charges[period].newly_incomplete, m_charges[period].incomplete);
  }
  return jobs;
}

std::vector<Course> follow(const Bank& bank, std::span<const Budget* const> budgets, std::span<const Instant> marks,
                           Instant until) {
  std::vector<Meter> meters;
  for (const Budget* budget : budgets) {
    std::vector<Instant> edges = Purse(budget->grants).turning_points();
    edges.append_range(marks);
    std::erase_if(edges, [&, start = budget->start()](Instant edge) { return edge < start || edge >= until; });
    edges.push_back(until);
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    meters.push_back({budget, std::move(edges)});
  }
  std::vector<std::vector<Charge>> charges = measure(bank, meters, bank.book().rates());
  std::vector<Course> courses;
  courses.reserve(meters.size());
  for (size_t index = 0; index < meters.size(); ++index) {
    courses.emplace_back(meters[index], std::move(charges[index]));
  }
  return courses;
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
