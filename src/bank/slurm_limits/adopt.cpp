#include "bank/slurm_limits/push.hpp"

#include "base/text.hpp"
#include "slurm/tres.hpp"
#include "usage/account_tree.hpp"

#include <set>

namespace tresor::bank {
namespace {

struct Limits {
  Project project;
  std::string minutes;
  const Counter* counter = nullptr;
};

// By subject. A counter has the limits of its own moment, and so replaces those of the database.
std::map<std::string, Limits> find_limits(const Facts& facts, std::span<const Counter> counters, Posting& posting) {
  std::map<std::string, Limits> found;
  std::set<std::string> users;
  const auto add = [&](const Project& project, const Name& user, const Name& minutes, const Counter* counter) {
    if (user.value_or("").empty()) {
      found[project.subject()] = {project, minutes.value_or(""), counter};
    } else if (!minutes.value_or("").empty()) {
      users.insert(*user);
    }
  };
  for (const Association& association : facts.all<Association>()) {
    if (association.deleted != 1) {
      add({.account = *association.account}, association.user, association.grp_tres_mins, nullptr);
    }
  }
  for (const Qos& qos : facts.all<Qos>()) {
    if (qos.deleted != 1) {
      add({.qos = *qos.name}, std::nullopt, qos.grp_tres_mins, nullptr);
    }
  }
  for (const Counter& counter : counters) {
    add(counter.subject == Counter::k_qos ? Project{.qos = *counter.name} : Project{.account = *counter.name},
        counter.user, counter.limit_minutes, &counter);
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.minutes.empty(); });
  if (!users.empty()) {
    posting.notes.push_back(
        fmt::format("The limits of {} stay with Slurm.", counted(std::ssize(users), "single user")));
  }
  return found;
}

// Nothing for a TRES that the bank does not count.
std::optional<std::string> resource_of(std::string_view tres) {
  const bool is_counted = tres == k_cpu || tres == k_mem || tres == k_billing || tres == slurm::k_gpu ||
                          tres.starts_with(slurm::k_typed_gpu_prefix);
  return is_counted ? std::optional(parse_resource(tres)) : std::nullopt;
}

class Adoption {
public:
  Adoption(const Bank& bank, Window valid) : m_bank(bank), m_valid(valid), m_last_grant(bank.ledger().grant_count()) {
    for (const auto& [name, project] : bank.ledger().projects()) {
      m_projects.emplace(name, Project{name, project.account, project.qos, project.cluster});
    }
  }

  void add(const Cluster& cluster, Limits limits, int64_t factor) {
    Project& project = limits.project;
    const bool is_adopted = std::ranges::any_of(m_projects, [&](const auto& other) {
      return other.second.account == project.account && other.second.qos == project.qos &&
             other.second.covers(cluster.name);
    });
    if (is_adopted) {
      return;
    }
    project.cluster = m_bank.clusters().size() > 1 ? cluster.name : "";
    project.name = free_name(project);
    std::vector<JournalLine> grants = grants_of(cluster, limits, factor);
    if (!grants.empty()) {
      posting.lines.push_back({.action = std::string(action::k_open),
                               .project = project.name,
                               .cluster = project.cluster,
                               .account = project.account,
                               .qos = project.qos});
      posting.lines.append_range(grants);
      m_projects.emplace(project.name, project);
    }
  }

  Posting posting;

private:
  std::string free_name(const Project& project) const {
    const std::string plain = project.account + project.qos;
    std::string name = plain;
    for (int number = 2; m_projects.contains(name); ++number) {
      name = fmt::format("{}-{}", plain, number);
    }
    return name;
  }

  std::vector<JournalLine> grants_of(const Cluster& cluster, const Limits& limits, int64_t factor) {
    const Counter* counter = m_valid.from == k_dawn ? limits.counter : nullptr;
    const Instant from = start_of(cluster, counter);
    std::vector<JournalLine> grants;
    for (const auto& [tres, limit] : slurm::tres_entries(limits.minutes)) {
      const auto resource = resource_of(tres);
      constexpr int64_t k_most_minutes = int64_t{1} << 50;
      if (!resource || factor == 0 || limit < 0 ||
          limit > k_most_minutes / std::max<int64_t>(k_millionths / factor, 1)) {
        posting.notes.push_back(fmt::format("The limit on {} of {} stays with Slurm.", tres, limits.project.subject()));
        continue;
      }
      const int64_t used = counter == nullptr ? 0 : slurm::tres_count(*counter->used_minutes, tres).value_or(0);
      const Amount room = std::max<int64_t>(limit - used, 0) * minute_of(*resource) * k_millionths / factor;
      grants.push_back({std::string(action::k_grant), limits.project.name, *resource, seconds_of(room), from,
                        m_valid.to, ++m_last_grant});
    }
    return grants;
  }

  Instant start_of(const Cluster& cluster, const Counter* counter) {
    if (m_valid.from != k_dawn) {
      return m_valid.from;
    }
    if (counter != nullptr) {
      // The text of the counters holds no time, so without --as-of they are as old as the jobs.
      const Instant seen = counter->seen_at > 0 ? *counter->seen_at : last_seen(cluster);
      return std::max(seen == k_dawn ? m_bank.now() : seen, m_bank.ledger().closed_until());
    }
    if (!std::exchange(m_has_guessed_start, true)) {
      posting.notes.emplace_back("Limits without an imported counter are granted whole and charged from the first job "
                                 "in the store; --from sets another start.");
    }
    const Window period = m_bank.site().snapshot.holdings(cluster).period;
    return std::max(period.from > 0 ? period.from : m_bank.now(), m_bank.ledger().closed_until());
  }

  const Bank& m_bank;
  Window m_valid;
  int64_t m_last_grant;
  std::map<std::string, Project> m_projects;
  bool m_has_guessed_start = false;
};

} // namespace

Posting adopt(const Bank& bank, const ProjectFilter& filter, Window valid) {
  Adoption adoption(bank, valid);
  for (const Cluster& cluster : bank.clusters()) {
    if (!filter.clusters.empty() && !std::ranges::contains(filter.clusters, cluster.name)) {
      continue;
    }
    const Facts& facts = bank.facts(cluster);
    const std::vector<Counter> counters = facts.all<Counter>();
    const std::vector<Qos> qos = facts.all<Qos>();
    for (const auto& [subject, limits] : find_limits(facts, counters, adoption.posting)) {
      if ((filter.accounts.empty() && filter.qos.empty()) ||
          std::ranges::contains(filter.accounts, limits.project.account) ||
          std::ranges::contains(filter.qos, limits.project.qos)) {
        adoption.add(cluster, limits, usage_factor(qos, limits.project.qos));
      }
    }
  }
  if (adoption.posting.lines.empty()) {
    adoption.posting.notes.emplace_back("The store knows no GrpTRESMins limit that lacks a project. Limits come from "
                                        "'tresor sync', or from importing 'scontrol show assoc_mgr'.");
  }
  return std::move(adoption.posting);
}

} // namespace tresor::bank
