#include "base/text.hpp"
#include "doctor/examination.hpp"
#include "model/accounting.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"
#include "usage/accounts/account_tree.hpp"
#include "usage/slurm_rules/limits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor::doctor {
namespace {

using Names = std::vector<std::string>;

bool is_off(const std::string& value) {
  return value.empty() || value.ends_with("none");
}

// The line AccountingStorageEnforce with some flags removed and others added. Both lists are separated by spaces.
std::string enforce_line(const Examination& cluster, std::string_view removed, std::string_view added) {
  const std::string current = cluster.setting("AccountingStorageEnforce");
  std::vector<std::string_view> flags = split(current, ',');
  std::erase_if(flags, [&](std::string_view flag) { return std::ranges::contains(words(removed), flag); });
  flags.append_range(words(added));
  return flags.empty() ? "# Remove the line AccountingStorageEnforce."
                       : fmt::format("AccountingStorageEnforce={}", fmt::join(flags, ","));
}

void check_storage(const Examination& cluster, Findings& findings) {
  const store::Condition is_stored = store::at_least(&model::Job::origin, model::origin::k_text);
  if (is_off(cluster.setting("AccountingStorageType")) && !cluster.has_any(is_stored)) {
    findings.push_back({.check = "accounting-off",
                        .severity = Severity::error,
                        .evidence = "AccountingStorageType is not set, so Slurm keeps no record of jobs.",
                        .fix = {"# Set up slurmdbd. Then, in slurm.conf:",
                                "AccountingStorageType=accounting_storage/slurmdbd", "# Then restart slurmctld."},
                        .needs_restart = true});
  }
  const bool drops_jobs = cluster.has_flag("AccountingStorageEnforce", "nojobs");
  if (drops_jobs || cluster.has_flag("AccountingStorageEnforce", "nosteps")) {
    findings.push_back(
        {.check = drops_jobs ? "jobs-not-stored" : "steps-not-stored",
         .severity = drops_jobs ? Severity::error : Severity::warning,
         .evidence = drops_jobs
                         ? "AccountingStorageEnforce has nojobs, so no job reaches the database."
                         : "AccountingStorageEnforce has nosteps, so no measurement of use reaches the database.",
         .fix = {"# In slurm.conf:", enforce_line(cluster, "nojobs nosteps", ""), "# Then restart slurmctld."},
         .needs_restart = true});
  }
}

// Whether the latest steps have the column for memory, and nothing in it. Short ones may end before the first sample.
bool latest_steps_are_empty(const Examination& cluster) {
  constexpr int64_t k_sample = 100;
  constexpr int64_t k_enough = 3;
  const store::Snapshot::ClusterFilter filter{&cluster.scope().cluster,
                                              {store::all_of({store::equals(&model::Job::state, "COMPLETED"),
                                                              store::at_least(&model::Job::run_seconds, k_minute)})}};
  const store::SortKey order{&model::Job::run_start, true};
  int64_t empty = 0;
  int64_t measured = 0;
  cluster.snapshot().scan_sorted(
      {&filter, 1}, {.columns = {&model::Job::mem_peak_mib}, .step_columns = {&model::Step::in_max}}, {&order, 1},
      k_sample, [&](const store::Cluster&, const model::Job& job, std::span<const model::Step> steps) {
        const auto has_column = [](const model::Step& step) { return step.in_max.has_value(); };
        const auto has_memory = [](const model::Step& step) {
          return slurm::tres_count(step.in_max.value_or(""), "mem") > 0;
        };
        measured += job.mem_peak_mib || std::ranges::any_of(steps, has_memory) ? 1 : 0;
        empty += std::ranges::any_of(steps, has_column) ? 1 : 0;
        return measured == 0;
      });
  return measured == 0 && empty >= k_enough;
}

// By the configuration if there is one, and otherwise by the steps.
bool is_gathering_off(const Examination& cluster) {
  if (cluster.configuration() != nullptr) {
    return is_off(cluster.setting("JobAcctGatherType")) &&
           !cluster.is_outdated_by(store::is_set(&model::Job::mem_peak_mib));
  }
  return cluster.contents().steps > 0 && latest_steps_are_empty(cluster);
}

void check_gathering(const Examination& cluster, Findings& findings) {
  if (!is_gathering_off(cluster)) {
    return;
  }
  const bool has_settings = cluster.configuration() != nullptr;
  const Int last_measured = cluster.last_start(store::is_set(&model::Job::mem_peak_mib));
  const store::Condition is_later =
      last_measured ? store::at_least(&model::Job::run_start, *last_measured + 1) : store::Condition();
  const bool has_cgroups = cluster.setting("ProctrackType").ends_with("cgroup");
  findings.push_back(
      {.check = "usage-not-gathered",
       .severity = Severity::warning,
       .evidence = fmt::format("{}, so Slurm does not measure the memory and CPU time that jobs use.",
                               has_settings ? "JobAcctGatherType is not set" : "The latest steps have no MaxRSS"),
       .fix = {"# In slurm.conf:", fmt::format("JobAcctGatherType=jobacct_gather/{}", has_cgroups ? "cgroup" : "linux"),
               "# Then restart slurmctld and every slurmd, while no job runs."},
       .needs_restart = true,
       .impact = cluster.impact(is_later)});
}

struct Budgets {
  Names qos;
  Names decaying_qos;
  Names accounts;
  Names charged_accounts; // Those, and all below an account that has a limit of its own.

  bool exist() const { return !qos.empty() || !accounts.empty(); }
  store::Condition jobs() const {
    return store::any_of({store::is_in(&model::Job::qos, qos), store::is_in(&model::Job::account, charged_accounts)});
  }
};

Budgets find_budgets(const model::Facts& facts) {
  Budgets budgets;
  for (const model::Qos& qos : facts.all<model::Qos>()) {
    if (!qos.grp_tres_mins.value_or("").empty() && qos.deleted.value_or(0) == 0) {
      budgets.qos.push_back(*qos.name);
      if (qos.flags && (*qos.flags & model::Qos::k_no_decay) == 0) {
        budgets.decaying_qos.push_back(*qos.name);
      }
    }
  }
  const usage::AccountTree tree(facts);
  for (const model::Association& association : facts.all<model::Association>()) {
    if (association.grp_tres_mins.value_or("").empty() || association.deleted.value_or(0) != 0) {
      continue;
    }
    const std::string& account = *association.account;
    if (budgets.accounts.empty() || budgets.accounts.back() != account) {
      budgets.accounts.push_back(account);
    }
    budgets.charged_accounts.append_range(association.user.value_or("").empty() ? tree.subtree(account)
                                                                                : Names{account});
  }
  return budgets;
}

void check_enforcement(const Examination& cluster, const Budgets& budgets, Findings& findings) {
  Names holders = budgets.qos;
  holders.append_range(budgets.accounts);
  const std::optional<Impact> impact = budgets.exist() ? cluster.impact(budgets.jobs()) : std::nullopt;
  if (!usage::enforces(cluster.configuration()->keys, "limits")) {
    findings.push_back(
        {.check = "limits-not-enforced",
         .severity = budgets.exist() ? Severity::error : Severity::note,
         .evidence = fmt::format("AccountingStorageEnforce lacks limits, so {} no effect.",
                                 budgets.exist() ? fmt::format("the GrpTRESMins of {} has", listed(holders))
                                                 : "limits on associations and QOS have"),
         .fix = {"# Every user then needs an association. In slurm.conf:", enforce_line(cluster, "none 0 1", "limits"),
                 "# Then restart slurmctld."},
         .needs_restart = true,
         .impact = impact});
  }
  const std::string plugin = cluster.setting("PriorityType");
  const bool is_basic_by_default = cluster.release() && *cluster.release() < SlurmRelease{23, 2, -1};
  if (budgets.exist() && (plugin.empty() ? is_basic_by_default : plugin.ends_with("basic"))) {
    findings.push_back(
        {.check = "limits-not-enforced",
         .severity = Severity::error,
         .evidence =
             fmt::format("priority/basic counts no usage, so the GrpTRESMins of {} is never reached.", listed(holders)),
         .fix = {"# In slurm.conf:", "PriorityType=priority/multifactor", "# Then restart slurmctld."},
         .needs_restart = true,
         .impact = impact});
  }
}

std::string shell_word(const std::string& name) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) || std::string_view("_-.").contains(letter);
  };
  std::string quoted = "'";
  for (const char letter : printable(name)) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return std::ranges::all_of(name, is_plain) ? name : quoted + "'";
}

void check_decay(const Examination& cluster, const Budgets& budgets, Findings& findings) {
  const int64_t half_life = slurm::parse_time_span(cluster.setting("PriorityDecayHalfLife")).value_or(7 * k_day);
  if (half_life == 0) {
    return;
  }
  const auto evidence = [&](std::string_view kind, const Names& names) {
    return fmt::format("Usage counted against the GrpTRESMins of {} {} halves every {}, so the budget refills itself.",
                       kind, listed(names), rough_duration(half_life));
  };
  if (!budgets.decaying_qos.empty()) {
    Names fix;
    for (const std::string& name : budgets.decaying_qos) {
      fix.push_back(fmt::format("sacctmgr modify qos {} set Flags+=NoDecay", shell_word(name)));
    }
    findings.push_back({.check = "budget-decays",
                        .severity = Severity::warning,
                        .evidence = evidence("QOS", budgets.decaying_qos),
                        .fix = fix,
                        .impact = cluster.impact(store::is_in(&model::Job::qos, budgets.decaying_qos))});
  }
  if (!budgets.accounts.empty()) {
    Names fix{"# Move the limit to a QOS with Flags=NoDecay. Or stop all decay, fair-share's too, in slurm.conf:",
              "PriorityDecayHalfLife=0"};
    if (is_off(cluster.setting("PriorityUsageResetPeriod"))) {
      fix.emplace_back("PriorityUsageResetPeriod=NONE");
    }
    fix.emplace_back("# Then run scontrol reconfigure.");
    findings.push_back({.check = "budget-decays",
                        .severity = Severity::warning,
                        .evidence = evidence("account", budgets.accounts),
                        .fix = fix,
                        .impact = cluster.impact(store::is_in(&model::Job::account, budgets.charged_accounts))});
  }
}

void check_purging(const Examination& cluster, Findings& findings) {
  const derive::Configuration* slurmdbd = cluster.inventory().accounting_configuration(k_max_time);
  if (slurmdbd == nullptr) {
    return;
  }
  constexpr auto k_kinds =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"PurgeJobAfter", "ArchiveJobs"},
                                                                    {"PurgeStepAfter", "ArchiveSteps"},
                                                                    {"PurgeSuspendAfter", "ArchiveSuspend"},
                                                                    {"PurgeEventAfter", "ArchiveEvents"},
                                                                    {"PurgeResvAfter", "ArchiveResvs"},
                                                                    {"PurgeUsageAfter", "ArchiveUsage"}});
  Names purges;
  Names fix{"# Sync or import more often than that: tresor keeps what it has read. In slurmdbd.conf:"};
  for (const auto& [purge, archive] : k_kinds) {
    const std::string age = lower(slurmdbd->keys.get(purge).value_or(""));
    const std::string is_archived = lower(slurmdbd->keys.get(archive).value_or(""));
    if (!is_off(age) && !std::ranges::contains(words("yes true 1"), is_archived)) {
      purges.push_back(fmt::format("{}={}", purge, age));
      fix.push_back(fmt::format("{}=yes", archive));
    }
  }
  if (!purges.empty()) {
    fix.emplace_back("# Point ArchiveDir at a folder that lasts, for the default is /tmp. Then restart slurmdbd.");
    findings.push_back(
        {.check = "records-purged",
         .severity = Severity::warning,
         .evidence = fmt::format("With {}, slurmdbd deletes records and keeps no archive.", listed(purges)),
         .fix = fix,
         .needs_restart = true});
  }
}

} // namespace

void check_settings(const Examination& cluster, Findings& findings) {
  if (cluster.configuration() != nullptr) {
    const Budgets budgets = find_budgets(cluster.facts());
    check_storage(cluster, findings);
    check_enforcement(cluster, budgets, findings);
    check_decay(cluster, budgets, findings);
  }
  check_gathering(cluster, findings);
  check_purging(cluster, findings);
}

} // namespace tresor::doctor
