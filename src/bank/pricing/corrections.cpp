#include "bank/pricing/corrections.hpp"

#include "bank/pricing/charges.hpp"
#include "base/text.hpp"

#include <set>

namespace tresor::bank {
namespace {

using Users = std::set<std::string, std::less<>>;

// A part of the difference between today's charges and the closed ones.
struct Difference {
  size_t budget = 0;
  std::string_view job;
  Instant submit = 0;
  std::string_view user;
  std::string_view cluster;
  Amount adjusted = 0;
  Amount refunded = 0;
};

// Compares today's charges for closed time with the closed statements, for some users of each budget.
class Comparison {
public:
  Comparison(const Bank& bank, std::span<const Budget* const> budgets, const ClosedStatements& closed)
      : m_bank(bank), m_closed(closed) {
    const Instant until = bank.ledger().closed_until();
    for (const Budget* budget : budgets) {
      m_requests.push_back({.budget = budget, .edges = {std::min(budget->start, until), until}});
    }
  }

  // Today's charges count as positive and the closed ones as negative, so the parts of an unchanged job add up to 0.
  // Null stands for all users.
  void for_each_difference(const std::vector<Users>* users, bool only_refunded,
                           const std::function<void(const Difference&)>& on_difference) const {
    const auto offer = [&](const Difference& difference) {
      if (users == nullptr || (*users)[difference.budget].contains(difference.user)) {
        on_difference(difference);
      }
    };
    std::vector<BudgetPeriods> requests;
    std::vector<size_t> places;
    for (size_t index = 0; index < m_requests.size(); ++index) {
      if (users != nullptr && (*users)[index].empty()) {
        continue;
      }
      requests.push_back(m_requests[index]);
      places.push_back(index);
      m_closed.for_each_job(*m_requests[index].budget, [&](const JobSpending& row) {
        offer({.budget = index,
               .job = row.job,
               .submit = row.submit,
               .user = user_today(m_bank, row),
               .cluster = row.cluster,
               .adjusted = -row.spending.charged - row.spending.adjusted,
               .refunded = -row.spending.refunded});
      });
    }
    const auto on_charge = [&](size_t request, size_t /*period*/, const store::Cluster& cluster, const model::Job& job,
                               const Charge& charge) {
      offer({.budget = places[request],
             .job = model::job_label(job),
             .submit = job.submit.value_or(0),
             .user = printable(job.user.value_or("")),
             .cluster = printable(cluster.name),
             .adjusted = charge.charged,
             .refunded = charge.refunded});
    };
    for_each_job_charge(m_bank, requests, on_charge, {.condition = of_any_user(users), .only_refunded = only_refunded});
  }

  // The users whose total charge has changed, and the others whose total refund has.
  std::pair<std::vector<Users>, std::vector<Users>> changed_users() const {
    std::vector<std::map<std::string, Charge>> sums = sum_charges_by_user(m_bank, m_requests);
    std::vector<Users> adjusted(sums.size());
    std::vector<Users> refunded(sums.size());
    for (size_t index = 0; index < sums.size(); ++index) {
      m_closed.for_each_job(*m_requests[index].budget, [&](const JobSpending& row) {
        Charge& sum = sums[index][user_today(m_bank, row)];
        sum.charged -= row.spending.charged + row.spending.adjusted;
        sum.refunded -= row.spending.refunded;
      });
      for (const auto& [user, sum] : sums[index]) {
        if (sum.charged != 0) {
          adjusted[index].insert(user);
        } else if (sum.refunded != 0) {
          refunded[index].insert(user);
        }
      }
    }
    return {std::move(adjusted), std::move(refunded)};
  }

private:
  // Holds for all jobs of these users, and may hold for more.
  static store::Condition of_any_user(const std::vector<Users>* users) {
    constexpr size_t k_most_names = 64; // Past this, testing each job costs more than it saves.
    if (users == nullptr) {
      return {};
    }
    Users all;
    for (const Users& of_budget : *users) {
      all.insert_range(of_budget);
    }
    const bool has_escapes = std::ranges::any_of(all, [](const std::string& user) { return user.contains('\\'); });
    if (all.size() > k_most_names || has_escapes) {
      return {};
    }
    return store::any_of({store::is_in(&model::Job::user, std::vector(all.begin(), all.end())),
                          store::negated(store::is_set(&model::Job::user))});
  }

  const Bank& m_bank;
  const ClosedStatements& m_closed;
  std::vector<BudgetPeriods> m_requests;
};

// Finds the changed jobs in constant memory. Each job adds its differences, times a hash of its identity, to one of a
// fixed number of slots. A slot ends at 0 unless one of its jobs has changed.
class ChangeFilter {
public:
  explicit ChangeFilter(std::span<const store::Cluster> clusters) : m_clusters(clusters), m_slots(k_slot_count) {}

  // Returns what it added.
  uint64_t add(const Difference& difference) {
    const uint64_t hash = hash_of(difference);
    const uint64_t weighted = (hash | 1) * static_cast<uint64_t>(difference.adjusted) +
                              (stable_hash("refund", hash) | 1) * static_cast<uint64_t>(difference.refunded);
    m_slots[hash % k_slot_count] += weighted;
    return weighted;
  }

  bool may_have_changed(const Difference& difference) const { return m_slots[hash_of(difference) % k_slot_count] != 0; }

private:
  static constexpr size_t k_slot_count = 1'048'573; // A prime.

  uint64_t hash_of(const Difference& difference) const {
    uint64_t hash = stable_hash(fmt::format("{} {} {}", difference.budget, difference.submit, difference.job));
    hash = stable_hash(difference.user, stable_hash("\t", hash));
    return stable_hash(present_cluster_name(difference.cluster, m_clusters), stable_hash("\t", hash));
  }

  std::span<const store::Cluster> m_clusters;
  std::vector<uint64_t> m_slots;
};

JobSpending row_of(const Difference& difference) {
  return {.job = std::string(difference.job),
          .submit = difference.submit,
          .user = std::string(difference.user),
          .cluster = std::string(difference.cluster),
          .spending = {.adjusted = difference.adjusted, .refunded = difference.refunded}};
}

bool is_anyone_in(const std::vector<Users>& users) {
  return !std::ranges::all_of(users, &Users::empty);
}

// Passes over the jobs twice: to find the changed ones, and to list them.
void add_changed_jobs(const Bank& bank, const Comparison& comparison, const std::vector<Users>* users,
                      std::vector<std::vector<JobSpending>>& rows) {
  ChangeFilter filter(bank.clusters());
  std::vector<std::map<std::string, uint64_t>> sums(rows.size());
  comparison.for_each_difference(users, false, [&](const Difference& difference) {
    sums[difference.budget][std::string(difference.user)] += filter.add(difference);
  });
  std::vector<Users> changed(rows.size());
  for (size_t index = 0; index < sums.size(); ++index) {
    for (const auto& [user, sum] : sums[index]) {
      if (sum != 0) {
        changed[index].insert(user);
      }
    }
  }
  comparison.for_each_difference(&changed, false, [&](const Difference& difference) {
    if (filter.may_have_changed(difference)) {
      rows[difference.budget].push_back(row_of(difference));
    }
  });
}

// When the period that holds the moment was closed.
Instant closing_time(const Bank& bank, Instant moment) {
  const std::span<const CloseLine> periods = bank.ledger().closed_periods();
  const auto closing =
      std::ranges::upper_bound(periods, moment, {}, [](const CloseLine& line) { return line.period.to; });
  return closing != periods.end() ? bank.ledger().closing_times()[closing - periods.begin()] : moment;
}

} // namespace

std::string user_today(const Bank& bank, const JobSpending& row) {
  const std::string_view name = present_cluster_name(row.cluster, bank.clusters());
  std::string today = bank.login_today(row.user, row.submit, name);
  const auto cluster = std::ranges::find(bank.clusters(), name, &store::Cluster::name);
  if (today == row.user || cluster == bank.clusters().end()) {
    return today;
  }
  // If someone was renamed to this login, the time of the closing tells which of its holders the row means.
  const model::Renames& renames = bank.organisation()->of(*cluster).renames();
  if (std::ranges::contains(renames.all(), Name(row.user), &model::Rename::new_login)) {
    today = renames.login_today(row.user, row.submit, closing_time(bank, row.submit));
  }
  return today;
}

std::vector<std::vector<JobSpending>> find_corrections(const Bank& bank, std::span<const Budget* const> budgets,
                                                       const ClosedStatements& closed, CorrectionSearch search) {
  const Comparison comparison(bank, budgets, closed);
  std::vector<std::vector<JobSpending>> rows(budgets.size());
  if (search == CorrectionSearch::all_jobs) {
    add_changed_jobs(bank, comparison, nullptr, rows);
    return rows;
  }
  const auto [adjusted, refunded] = comparison.changed_users();
  if (is_anyone_in(adjusted)) {
    add_changed_jobs(bank, comparison, &adjusted, rows);
  }
  if (is_anyone_in(refunded)) {
    comparison.for_each_difference(&refunded, true, [&](Difference difference) {
      if (difference.refunded != 0) {
        difference.adjusted = 0;
        rows[difference.budget].push_back(row_of(difference));
      }
    });
  }
  return rows;
}

} // namespace tresor::bank
