#include "base/text.hpp"
#include "doctor/examination.hpp"
#include "slurm/billing.hpp"
#include "slurm/hostlist.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor::doctor {
namespace {

using Names = std::vector<std::string>;

store::Condition shows_memory() {
  return store::equals(&model::Job::mem_source, "recorded");
}

store::Condition lacks_memory() {
  return store::all_of({store::contains_text(&model::Job::tres_alloc, "cpu="), store::negated(shows_memory())});
}

// The entry of SelectTypeParameters that names the consumable resources, in its usual spelling, or nothing.
std::optional<std::string_view> consumable_in(std::string_view parameters) {
  for (const std::string_view entry : split(parameters, ',')) {
    for (const std::string_view known :
         words("CR_CPU CR_Core CR_Socket CR_Memory CR_CPU_Memory CR_Core_Memory CR_Socket_Memory")) {
      if (equals_ignoring_case(trim(entry), known)) {
        return known;
      }
    }
  }
  return std::nullopt;
}

bool omits_memory(std::string_view parameters) {
  return !consumable_in(parameters).value_or("_Memory").ends_with("_Memory");
}

// The same parameters with memory added.
std::string with_memory(std::string_view parameters, bool is_linear) {
  const std::string_view old = consumable_in(parameters).value_or("CR_Core");
  std::string changed(is_linear ? "CR_Memory" : old);
  if (!changed.ends_with("_Memory")) {
    changed += "_Memory";
  }
  for (const std::string_view entry : split(parameters, ',')) {
    if (!consumable_in(entry) && !equals_ignoring_case(entry, "none")) {
      changed.append(",").append(entry);
    }
  }
  return changed;
}

std::string_view parameters_of(const derive::Configuration* place) {
  return place != nullptr ? place->keys.get("SelectTypeParameters").value_or("") : "";
}

bool is_before(const Examination& cluster, const SlurmRelease& release) {
  const std::optional<SlurmRelease>& own = cluster.release();
  return own && SlurmRelease{(*own)[0], (*own)[1], (*own)[2] < 0 ? INT64_MAX : (*own)[2]} < release;
}

bool is_linear(const Examination& cluster) {
  const std::string plugin = cluster.setting("SelectType");
  return plugin.ends_with("linear") ||
         (plugin.empty() && cluster.configuration() != nullptr &&
          !consumable_in(parameters_of(cluster.configuration())) && is_before(cluster, {23, 11, 0}));
}

// Why the cluster-wide settings record no memory. Nothing if they do, or if that depends on an unknown release.
std::optional<std::string> cluster_wide_cause(const Examination& cluster) {
  const std::string_view parameters = parameters_of(cluster.configuration());
  if (cluster.configuration() == nullptr) {
    return std::nullopt;
  }
  if (omits_memory(parameters)) {
    return fmt::format("SelectTypeParameters={} does not treat memory as consumable", *consumable_in(parameters));
  }
  if (!consumable_in(parameters) && (is_linear(cluster) || is_before(cluster, {21, 8, 1}))) {
    return "SelectTypeParameters does not name memory as consumable";
  }
  return std::nullopt;
}

bool has_default(const derive::Configuration* place) {
  return place != nullptr && (place->keys.number("DefMemPerCPU") > 0 || place->keys.number("DefMemPerNode") > 0);
}

// The largest DefMemPerCPU, in MiB, that every node can satisfy.
Int safe_default(const std::vector<DescribedNode>& nodes) {
  Int mib;
  for (const auto& [name, node] : nodes) {
    const int64_t each = (node->mem_mib - node->mem_reserved_mib) / std::max<int64_t>(node->cpus, 1);
    mib = std::min(mib.value_or(each), each);
  }
  return mib > 0 ? mib : Int();
}

void add_default_advice(const Examination& cluster, const derive::Configuration* partition, Names& fix) {
  if (has_default(cluster.configuration()) || has_default(partition)) {
    return;
  }
  if (const Int mib = safe_default(cluster.nodes())) {
    fix.push_back("# Without a default, a job that names no memory would take all of its node's:");
    fix.push_back(fmt::format("DefMemPerCPU={}", *mib));
  } else {
    fix.push_back("# Each node needs its RealMemory, and the cluster a DefMemPerCPU, or jobs take whole nodes.");
  }
}

Finding cluster_wide_finding(const Examination& cluster, std::string evidence) {
  Names fix{"# In slurm.conf:",
            "SelectTypeParameters=" + with_memory(parameters_of(cluster.configuration()), is_linear(cluster))};
  if (cluster.configuration() == nullptr) {
    fix.push_back(
        "# That is for CR_Core. Likewise CR_CPU and CR_Socket gain _Memory, and select/linear takes CR_Memory.");
  }
  add_default_advice(cluster, nullptr, fix);
  fix.push_back("# Then restart slurmctld and every slurmd.");
  return {.check = "memory-not-tracked",
          .severity = Severity::error,
          .evidence = std::move(evidence),
          .fix = fix,
          .needs_restart = true,
          .impact = cluster.impact(lacks_memory())};
}

Finding partition_finding(const Examination& cluster, const std::string& name, std::string evidence) {
  const derive::Configuration* partition = cluster.inventory().partition(name, k_max_time);
  Names fix{"# In slurm.conf:",
            partition_line(name, partition, "SelectTypeParameters", with_memory(parameters_of(partition), false))};
  add_default_advice(cluster, partition, fix);
  fix.push_back("# Then restart slurmctld.");
  return {.check = "memory-not-tracked",
          .severity = Severity::error,
          .evidence = std::move(evidence),
          .fix = fix,
          .needs_restart = true,
          .impact = cluster.impact(store::all_of({lacks_memory(), store::equals(&model::Job::partition, name)}))};
}

// The partitions whose latest job lacks memory. If any partition has begun to record memory, the cluster's settings
// are taken to be fixed, and partitions that have had no job since are left out.
Names partitions_still_lacking(const Examination& cluster) {
  std::vector<std::pair<std::string, Int>> last_lacking;
  bool is_any_fixed = false;
  for (const std::string& name : cluster.distinct(lacks_memory(), &model::Job::partition)) {
    const Int last = cluster.last_start(store::all_of({lacks_memory(), store::equals(&model::Job::partition, name)}));
    const Int last_shown =
        cluster.last_start(store::all_of({shows_memory(), store::equals(&model::Job::partition, name)}));
    if (last_shown && last_shown >= last) {
      is_any_fixed = true;
    } else if (!name.empty()) {
      last_lacking.emplace_back(name, last);
    }
  }
  const Int fixed_at = is_any_fixed ? cluster.first_start(shows_memory()) : Int();
  Names names;
  for (const auto& [name, last] : last_lacking) {
    if (last >= fixed_at) {
      names.push_back(name);
    }
  }
  return names;
}

// Checks that memory is consumable. Returns the partitions in which it is not.
std::set<std::string> check_consumable(const Examination& cluster, Findings& findings) {
  std::set<std::string> lacking;
  const size_t before = findings.size();
  const bool has_lacking_jobs = cluster.has_any(lacks_memory());

  // Up to 18.08 Slurm recorded the request whatever the settings.
  const bool settings_matter = !is_before(cluster, {19, 5, 0});
  const std::optional<std::string> cause = settings_matter ? cluster_wide_cause(cluster) : std::nullopt;
  const auto overrides = [](const derive::Configuration* partition) {
    return consumable_in(parameters_of(partition)).has_value();
  };
  Names inheriting; // The partitions without SelectTypeParameters of their own.
  for (const auto& [name, partition] : cluster.partitions()) {
    const store::Condition recorded_here = store::all_of({shows_memory(), store::equals(&model::Job::partition, name)});
    if (!overrides(partition)) {
      inheriting.push_back(name);
    } else if (settings_matter && omits_memory(parameters_of(partition)) && !cluster.is_outdated_by(recorded_here)) {
      lacking.insert(name);
      findings.push_back(partition_finding(
          cluster, name,
          fmt::format(
              "Partition {} has its own SelectTypeParameters={}, without memory, so its jobs have none in AllocTRES.",
              name, *consumable_in(parameters_of(partition)))));
    }
  }
  const store::Condition is_inheriting =
      inheriting.empty() ? store::Condition() : store::is_in(&model::Job::partition, inheriting);
  if (cause && !cluster.is_outdated_by(store::all_of({shows_memory(), is_inheriting}))) {
    lacking.insert(inheriting.begin(), inheriting.end());
    findings.push_back(cluster_wide_finding(cluster, *cause + ", so jobs have none in AllocTRES."));
    return lacking;
  }
  if (!has_lacking_jobs) {
    return lacking;
  }

  // Settings that name memory are believed unless later jobs contradict them.
  const bool settings_are_sound = !cause && consumable_in(parameters_of(cluster.configuration()));
  const auto is_believed = [&](const store::Condition& jobs) {
    return !settings_are_sound || cluster.is_outdated_by(jobs);
  };
  if (!cluster.has_any(shows_memory()) && lacking.empty()) {
    if (is_believed(lacks_memory())) {
      lacking.insert(inheriting.begin(), inheriting.end());
      findings.push_back(
          cluster_wide_finding(cluster, "No job has memory in its AllocTRES, so memory is not consumable."));
    }
  } else {
    for (const std::string& name : partitions_still_lacking(cluster)) {
      if (is_believed(store::all_of({lacks_memory(), store::equals(&model::Job::partition, name)})) &&
          lacking.insert(name).second) {
        findings.push_back(partition_finding(
            cluster, name,
            fmt::format("Jobs in partition {} have no memory in AllocTRES, so it is not consumable there.", name)));
      }
    }
  }

  if (const auto earlier = findings.size() == before ? cluster.impact(lacks_memory()) : std::nullopt;
      earlier && earlier->jobs > 0) {
    const std::optional<Impact> unknown =
        cluster.impact(store::all_of({lacks_memory(), store::negated(store::is_set(&model::Job::mem_mib))}));
    findings.push_back(
        {.check = "memory-missing-earlier",
         .severity = Severity::note,
         .evidence = fmt::format("Earlier jobs ran without their memory being recorded. Slurm's reports lack it. "
                                 "tresor has recovered it for all but {}.",
                                 counted(unknown->jobs, "job")),
         .fix = {"# Slurm cannot fill it in. To recover more, import the slurm.conf of that time with --as-of."},
         .impact = earlier});
  }
  return lacking;
}

// Checks that nodes have a RealMemory. Returns the partitions of those that lack it.
std::set<std::string> check_real_memory(const Examination& cluster, Findings& findings) {
  constexpr int64_t k_tiny_mib = 16;
  const store::Condition is_tiny = store::all_of({shows_memory(), store::less_than(&model::Job::mem_mib, k_tiny_mib)});
  Names names;
  std::set<std::string> partitions;
  for (const auto& [name, node] : cluster.nodes()) {
    if (node->mem_mib <= 1) {
      names.push_back(name);
      partitions.insert(node->partitions.begin(), node->partitions.end());
    }
  }
  const bool jobs_show_it = cluster.nodes().empty() && cluster.has_any(is_tiny) &&
                            !cluster.has_any(store::at_least(&model::Job::mem_mib, k_tiny_mib));
  if (names.empty() && !jobs_show_it) {
    return {};
  }
  const std::string hosts = slurm::compress_hostlist(names);
  findings.push_back(
      {.check = "real-memory-unset",
       .severity = Severity::error,
       .evidence = jobs_show_it
                       ? "Every job has 1 MiB or little more, which is what a node without RealMemory has to give."
                       : fmt::format("RealMemory is not set for {}, so Slurm takes each to have 1 MiB.", hosts),
       .fix = {"# On each kind of node, this prints its RealMemory:", "slurmd -C",
               fmt::format("# In slurm.conf, add that figure or a little less to the NodeName line of {}.",
                           jobs_show_it ? "each node" : hosts),
               "# Then restart slurmctld and every slurmd."},
       .needs_restart = true,
       .impact = cluster.impact(
           jobs_show_it
               ? is_tiny
               : store::all_of({store::is_in(&model::Job::partition, Names(partitions.begin(), partitions.end())),
                                store::negated(store::at_least(&model::Job::mem_mib, k_tiny_mib))}))});
  return partitions;
}

} // namespace

void check_memory(const Examination& cluster, Findings& findings) {
  std::set<std::string> lacking = check_consumable(cluster, findings);
  lacking.merge(check_real_memory(cluster, findings));
  Names weighted;
  for (const auto& [name, partition] : cluster.partitions()) {
    const auto weights = slurm::parse_billing_weights(partition->keys.get("TRESBillingWeights").value_or(""));
    if (lacking.contains(name) && weights && slurm::weight_of(*weights, "mem") > 0) {
      weighted.push_back(name);
    }
  }
  if (!weighted.empty()) {
    const store::Condition is_billed_short = store::any_of({lacks_memory(), store::less_than(&model::Job::mem_mib, 2)});
    findings.push_back(
        {.check = "billing-lacks-memory",
         .severity = Severity::warning,
         .evidence = fmt::format("The billing weights of {} charge for memory that is not recorded, so jobs are "
                                 "billed too little.",
                                 listed(weighted)),
         .fix = {"# Record memory, as the finding memory-not-tracked or real-memory-unset says. The weights can stay."},
         .needs_restart = true,
         .impact = cluster.impact(store::all_of({store::is_in(&model::Job::partition, weighted), is_billed_short}))});
  }
}

} // namespace tresor::doctor
