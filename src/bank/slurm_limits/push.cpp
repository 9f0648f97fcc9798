#include "bank/slurm_limits/push.hpp"

#include "bank/pricing/charges.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "derive/inventory.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"
#include "usage/limits.hpp"

#include <cmath>
#include <set>

namespace tresor::bank {
namespace {

void require_enforcement(const KeyValues& configuration) {
  if (const Text type = configuration.get("PriorityType"); type && type != "priority/multifactor") {
    throw Error("Slurm counts no usage against limits under PriorityType={}. Set PriorityType=priority/multifactor in "
                "slurm.conf",
                printable(*type));
  }
  if (!enforces(configuration, "limits")) {
    throw Error("Slurm would ignore the limits, since AccountingStorageEnforce is {}. Set "
                "AccountingStorageEnforce=associations,limits,qos,safe in slurm.conf and restart slurmctld",
                printable(configuration.get("AccountingStorageEnforce").value_or("not set")));
  }
}

const Cluster& cluster_of(const Bank& bank, const KeyValues& configuration) {
  const std::string name = lower(configuration.get("ClusterName").value_or(""));
  for (const Cluster& cluster : bank.clusters()) {
    if (lower(cluster.name) == name || (cluster.name_is_provisional && bank.clusters().size() == 1)) {
      return cluster;
    }
  }
  throw Error("this is the cluster {}, of which the store holds no jobs; run 'tresor sync' first", in_quotes(name));
}

// Plans the limits of one project after another.
class Planner {
public:
  explicit Planner(const Controller& controller)
      : m_controller(controller), m_cluster(controller.configuration.get("ClusterName").value_or("")) {
    for (const Counter& counter : controller.counters) {
      if (counter.user == "" && counter.partition == "") {
        m_counters[{*counter.subject, *counter.name}] = &counter;
      }
    }
  }

  // Throws an Error that says why the project's limits would mean nothing.
  void add(const Project& project, std::span<const BudgetHistory> histories, PushPlan& plan) {
    const Counter& counter = counter_of(project);
    require_no_decay(project);
    const int64_t factor = factor_of(project);
    LimitChange change;
    std::vector<std::string> limits;
    for (const BudgetHistory& history : histories) {
      const std::string& resource = history.budget().resource;
      const std::string tres = tres_of(resource);
      const Int used = slurm::tres_count(*counter.used_minutes, tres);
      if (!used) {
        throw Error("Slurm does not track {0}. Add {0} to AccountingStorageTRES in slurm.conf and restart slurmctld",
                    tres);
      }
      const Amount room = std::max<Amount>(history.pool().totals().remaining(), 0);
      const int64_t limit = *used + static_cast<int64_t>(room * factor / k_millionths / minute_of(resource));
      if (slurm::tres_count(*counter.limit_minutes, tres) != limit) {
        limits.push_back(fmt::format("{}={}", tres, limit));
        change.lines.push_back({.action = std::string(action::k_push),
                                .project = project.name,
                                .resource = resource,
                                .amount = limit,
                                .cluster = m_cluster});
      }
      if (const int64_t jobs = history.incomplete_jobs({}); jobs > 0) {
        notes.insert(incomplete_note(history.budget(), jobs));
      }
    }
    if (!limits.empty()) {
      change.command = {"sacctmgr", "-i",
                        "modify",   project.qos.empty() ? "account" : "qos",
                        "where",    "name=" + project.account + project.qos};
      if (project.qos.empty()) {
        change.command.push_back("cluster=" + m_cluster);
      }
      change.command.insert(change.command.end(), {"set", fmt::format("GrpTRESMins={}", fmt::join(limits, ","))});
      plan.changes.push_back(std::move(change));
    }
  }

  std::set<std::string> notes;

private:
  const Counter& counter_of(const Project& project) const {
    if (project.account == AccountTree::k_root) {
      throw Error("Slurm enforces no limit on the root account. Tie the project to an account below it");
    }
    const std::string_view subject = project.qos.empty() ? Counter::k_association : Counter::k_qos;
    const auto found = m_counters.find({std::string(subject), project.account + project.qos});
    if (found == m_counters.end()) {
      throw Error("slurmctld shows no {}. Create it with sacctmgr, and push as a Slurm administrator",
                  project.subject());
    }
    return *found->second;
  }

  void require_no_decay(const Project& project) {
    const KeyValues& configuration = m_controller.configuration;
    const std::string_view half_life = configuration.get("PriorityDecayHalfLife").value_or("7-00:00:00");
    const std::string_view reset = configuration.get("PriorityUsageResetPeriod").value_or("NONE");
    const bool resets = !equals_ignoring_case(reset, "NONE");
    const auto qos = std::ranges::find(m_controller.qos, project.qos, &Qos::name);
    if (qos != m_controller.qos.end() && (qos->flags.value_or(0) & Qos::k_no_decay) != 0) {
      if (resets) {
        notes.insert(fmt::format("PriorityUsageResetPeriod={} may zero the counters even of a NoDecay QOS; push again "
                                 "right after each reset.",
                                 reset));
      }
      return;
    }
    const std::string qos_fix = project.qos.empty()
                                    ? "Tie the project to a QOS with the flag NoDecay"
                                    : fmt::format("Run 'sacctmgr modify qos {} set Flags+=NoDecay'", project.qos);
    if (slurm::parse_time_span(half_life) != 0) {
      throw Error("Slurm's counter of {} decays, with PriorityDecayHalfLife={}, so spent time would come back. {}, or "
                  "set PriorityDecayHalfLife=0 in slurm.conf",
                  project.subject(), half_life, qos_fix);
    }
    if (resets) {
      throw Error("Slurm zeroes its counter of {}, with PriorityUsageResetPeriod={}, so spent time would come back. "
                  "Set PriorityUsageResetPeriod=NONE in slurm.conf",
                  project.subject(), reset);
    }
  }

  int64_t factor_of(const Project& project) {
    if (project.qos.empty()) {
      for (const Qos& qos : m_controller.qos) {
        if (const int64_t factor = usage_factor(m_controller.qos, *qos.name); factor != k_millionths) {
          notes.insert(fmt::format("Against an account's limit, Slurm counts jobs of the QOS {} with UsageFactor={} "
                                   "and the bank in full; each push evens that out.",
                                   *qos.name, format_millionths(factor)));
        }
      }
      return k_millionths;
    }
    const int64_t factor = usage_factor(m_controller.qos, project.qos);
    if (factor == 0) {
      throw Error("with UsageFactor=0 Slurm counts nothing. Run 'sacctmgr modify qos {} set UsageFactor=1'",
                  project.qos);
    }
    return factor;
  }

  const Controller& m_controller;
  std::string m_cluster;
  std::map<std::pair<std::string, std::string>, const Counter*> m_counters;
};

} // namespace

std::optional<Controller> imported_controller(const Bank& bank) {
  if (bank.clusters().size() != 1) {
    return std::nullopt;
  }
  const Facts& facts = bank.facts(bank.clusters().front());
  const Inventory inventory(facts);
  const Configuration* configuration = inventory.configuration(k_forever);
  std::vector<Counter> counters = facts.all<Counter>();
  if (configuration == nullptr || counters.empty()) {
    return std::nullopt;
  }
  return Controller{configuration->keys, std::move(counters), facts.all<Qos>()};
}

void require_fresh(const Bank& bank, Instant seen) {
  if (seen == k_dawn) {
    throw Error("the store is stale: it holds no jobs, so what remains is unknown. Run 'tresor sync' first");
  }
  if (bank.is_stale(seen)) {
    throw Error("the store is stale: its jobs were last seen {} ago. Run 'tresor sync' first, import with --as-of, or "
                "raise the setting stale_after_minutes",
                rough_duration(bank.now() - seen));
  }
}

PushPlan plan_push(const Bank& bank, const ProjectFilter& filter, const Controller& controller) {
  require_enforcement(controller.configuration);
  const Cluster& cluster = cluster_of(bank, controller.configuration);
  require_fresh(bank, last_seen(cluster));

  Planner planner(controller);
  std::vector<const Budget*> budgets;
  for (const Budget* budget : bank.budgets(filter)) {
    const Project& project = *budget->project;
    if (!project.covers(cluster.name)) {
      planner.notes.insert(fmt::format("Projects of {} are pushed from that cluster.", project.cluster));
    } else if (is_priced(budget->resource)) {
      planner.notes.insert(fmt::format("Slurm cannot count {}, so such grants set no limit.", budget->resource));
    } else {
      budgets.push_back(budget);
    }
  }
  PushPlan plan;
  const std::vector<BudgetHistory> histories = replay_budgets(bank, budgets, {}, bank.now());
  for (auto first = histories.begin(); first != histories.end();) {
    const Project* project = first->budget().project;
    const auto end =
        std::find_if(first, histories.end(), [&](const BudgetHistory& one) { return one.budget().project != project; });
    try {
      planner.add(*project, {first, end}, plan);
    } catch (const Error& error) {
      plan.refusals.push_back(fmt::format("{} is not pushed: {}.", project->name, error.what()));
    }
    first = end;
  }
  if (!enforces(controller.configuration, "safe")) {
    planner.notes.insert("AccountingStorageEnforce lacks 'safe', so Slurm starts jobs that do not fit, and kills "
                         "running jobs when a limit is reached.");
  }
  plan.notes.assign(planner.notes.begin(), planner.notes.end());
  plan.notes.append_range(data_notes(bank, budgets, bank.now()));
  return plan;
}

int64_t usage_factor(std::span<const Qos> all, std::string_view name) {
  const auto qos = std::ranges::find(all, Name(name), &Qos::name);
  return qos == all.end() ? k_millionths : std::llround(std::min(usage_factor_of(*qos), 1e6) * k_millionths);
}

Amount minute_of(std::string_view resource) {
  return resource == k_mem ? of_mib_seconds(k_minute) : of_seconds(k_minute);
}

} // namespace tresor::bank
