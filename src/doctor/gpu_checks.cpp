#include "base/text.hpp"
#include "derive/gpu_tracking.hpp"
#include "doctor/examination.hpp"
#include "model/accounting.hpp"
#include "slurm/billing.hpp"
#include "slurm/tres.hpp"

#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor::doctor {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view k_restart = "# Then restart slurmctld; scontrol reconfigure does not add a TRES.";

store::Condition shows_gpus() {
  return store::contains_text(&model::Job::tres_alloc, "gres/gpu=");
}

// Jobs whose AllocTRES is known and has no GPUs of any kind.
store::Condition shows_no_gpus() {
  return store::all_of({store::contains_text(&model::Job::tres_alloc, "cpu="),
                        store::negated(store::contains_text(&model::Job::tres_alloc, "gres/gpu"))});
}

store::Condition had_unrecorded_gpus() {
  return store::all_of({shows_no_gpus(), store::any_of({store::at_least(&model::Job::gpus, 1),
                                                        store::at_least(&model::Job::gpus_least, 1)})});
}

store::Condition may_have_had_unrecorded_gpus() {
  return store::all_of({shows_no_gpus(), store::negated(store::equals(&model::Job::gpus, 0))});
}

// The GPU types of the nodes, as TRES names such as gres/gpu:a100.
std::set<std::string> types_of(const std::vector<DescribedNode>& nodes) {
  std::set<std::string> types;
  for (const DescribedNode& node : nodes) {
    for (const derive::GpuType& type : node.hardware->gpu_types) {
      if (!type.name.empty() && type.count > 0) {
        types.insert(std::string(slurm::k_typed_gpu_prefix) + type.name);
      }
    }
  }
  return types;
}

std::set<std::string> types_of_jobs(const Examination& cluster, const store::Condition& jobs) {
  std::set<std::string> types;
  for (const std::string& list :
       cluster.distinct(store::all_of({store::at_least(&model::Job::gpus, 1), jobs}), &model::Job::other_tres)) {
    for (const slurm::TresEntry& entry : slurm::tres_entries(list)) {
      if (entry.name.starts_with(slurm::k_typed_gpu_prefix)) {
        types.emplace(entry.name);
      }
    }
  }
  return types;
}

// What AccountingStorageTRES lists beyond the defaults, by the configuration or else the TRES table.
std::optional<Names> extra_tres(const Examination& cluster) {
  Names names;
  if (const derive::Configuration* configuration = cluster.configuration()) {
    for (const std::string_view name : split(configuration->keys.get("AccountingStorageTRES").value_or(""), ',')) {
      names.emplace_back(trim(name));
    }
  } else {
    for (const model::TresType& type : cluster.facts().all<model::TresType>()) {
      if (type.deleted.value_or(0) == 0) {
        names.push_back(*type.name);
      }
    }
    if (names.empty()) {
      return std::nullopt;
    }
  }
  const std::vector<std::string_view> defaults = words("cpu mem energy node billing fs/disk vmem pages dynamic_offset");
  std::erase_if(names,
                [&](const std::string& name) { return name.empty() || std::ranges::contains(defaults, lower(name)); });
  return names;
}

bool lists(const Names& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& other) { return equals_ignoring_case(other, name); });
}

Names tracking_fix(const Examination& cluster, const std::set<std::string>& types) {
  const std::optional<Names> present = extra_tres(cluster);
  Names names = present.value_or(Names());
  Names wanted{std::string(slurm::k_gpu)};
  wanted.append_range(types);
  for (const std::string& name : wanted) {
    if (!lists(names, name)) {
      names.push_back(name);
    }
  }
  return {present ? "# In slurm.conf:" : "# In slurm.conf, beside any entries that the setting has now:",
          fmt::format("AccountingStorageTRES={}", fmt::join(names, ",")), std::string(k_restart)};
}

int64_t gpus_of(const std::vector<DescribedNode>& nodes) {
  int64_t gpus = 0;
  for (const DescribedNode& node : nodes) {
    gpus += node.hardware->gpus;
  }
  return gpus;
}

// The start of a sentence that says how the cluster is known to have GPUs.
std::string sign_of_gpus(int64_t gpus_of_nodes, bool is_declared) {
  if (gpus_of_nodes > 0) {
    return fmt::format("The nodes have {}", counted(gpus_of_nodes, "GPU"));
  }
  return is_declared ? "GresTypes has gpu" : "Jobs use GPUs";
}

// Why GPUs are not being recorded now, or nothing if they are or there are none.
std::optional<std::string> reason_untracked(const Examination& cluster, const Int& last_unrecorded) {
  const int64_t gpus = gpus_of(cluster.nodes());
  const bool is_declared = cluster.nodes().empty() && cluster.has_flag("GresTypes", "gpu");
  const std::optional<Names> tracked = extra_tres(cluster);
  if (tracked && !lists(*tracked, slurm::k_gpu)) {
    const bool has_gpus =
        gpus > 0 || is_declared ||
        (cluster.nodes().empty() && (last_unrecorded || cluster.has_any(store::at_least(&model::Job::gpus, 1))));
    const bool is_outdated =
        cluster.configuration() ? cluster.is_outdated_by(shows_gpus()) : cluster.has_any(shows_gpus());
    if (!has_gpus || is_outdated) {
      return std::nullopt;
    }
    return fmt::format("{}, but {} lacks gres/gpu, so Slurm does not count them.", sign_of_gpus(gpus, is_declared),
                       cluster.configuration() ? "AccountingStorageTRES" : "the database's list of TRES");
  }
  if (cluster.configuration() != nullptr) {
    if (last_unrecorded && last_unrecorded > cluster.last_start(shows_gpus()) &&
        cluster.is_outdated_by(had_unrecorded_gpus())) {
      return "AccountingStorageTRES lists gres/gpu, but later jobs that had GPUs still show none.";
    }
    return std::nullopt;
  }
  const bool is_tracked = derive::GpuTracking(cluster.facts(), cluster.inventory()).at(k_max_time - 1) ==
                          derive::GpuTracking::Verdict::tracked;
  if (!is_tracked && last_unrecorded) {
    return "Jobs asked for GPUs or were given them, but their AllocTRES shows none.";
  }
  if (!is_tracked &&
      cluster.has_any(store::contains_text(&model::Job::tres_alloc, std::string(slurm::k_typed_gpu_prefix)))) {
    return "Jobs show types of GPU but never gres/gpu, so GPUs of any other type are not counted.";
  }
  return std::nullopt;
}

void check_types(const Examination& cluster, Findings& findings) {
  const store::Condition shows_type =
      store::contains_text(&model::Job::tres_alloc, std::string(slurm::k_typed_gpu_prefix));
  const store::Condition is_untyped = store::all_of({shows_gpus(), store::negated(shows_type)});
  std::set<std::string> types =
      cluster.nodes().empty() ? types_of_jobs(cluster, is_untyped) : types_of(cluster.nodes());
  const std::optional<Names> tracked = extra_tres(cluster);
  std::erase_if(types, [&](const std::string& type) {
    const store::Condition shows_it = store::contains_text(&model::Job::tres_alloc, lower(type) + "=");
    return (tracked && lists(*tracked, type)) ||
           (cluster.configuration() ? cluster.is_outdated_by(shows_it) : cluster.has_any(shows_it));
  });
  if (!types.empty()) {
    findings.push_back(
        {.check = "gpu-types-not-tracked",
         .severity = Severity::warning,
         .evidence = fmt::format("AccountingStorageTRES lacks {}, so Slurm cannot report or limit GPUs by type.",
                                 listed({types.begin(), types.end()})),
         .fix = tracking_fix(cluster, types),
         .needs_restart = true,
         .impact = cluster.impact(is_untyped)});
  }
}

// What the CPUs and memory that come with one GPU are billed, which is a fair weight to start from.
int64_t suggested_weight(const std::vector<DescribedNode>& nodes, const slurm::BillingWeights& weights) {
  double billing = 0;
  for (const DescribedNode& node : nodes) {
    const std::array<slurm::TresEntry, 2> whole{{{"cpu", node.hardware->cpus}, {"mem", node.hardware->mem_mib}}};
    billing += node.hardware->gpus > 0 ? slurm::billing_of(whole, weights) : 0;
  }
  return std::max<int64_t>(std::llround(billing / static_cast<double>(gpus_of(nodes))), 1);
}

// An explicit weight of 0 is taken to be intended, and gives no finding.
void check_weights(const Examination& cluster, const std::string& name, const derive::Configuration& partition,
                   Findings& findings) {
  const std::string_view text = partition.keys.get("TRESBillingWeights").value_or("");
  const slurm::BillingWeights weights = slurm::parse_billing_weights(text).value_or(slurm::BillingWeights());
  const std::vector<DescribedNode> nodes = cluster.nodes_in(name);
  const auto is_weighted = [&](std::string_view tres) {
    return std::ranges::contains(weights, lower(tres), &slurm::BillingWeight::tres);
  };
  if (weights.empty() || gpus_of(nodes) == 0 || is_weighted(slurm::k_gpu)) {
    return;
  }
  const std::set<std::string> types = types_of(nodes);
  Names missing;
  std::ranges::remove_copy_if(types, std::back_inserter(missing), is_weighted);
  if (missing.size() == types.size()) {
    missing = {std::string(slurm::k_gpu)};
  } else if (missing.empty()) {
    return;
  }
  std::string changed(text);
  for (const std::string& tres : missing) {
    changed += fmt::format(",GRES{}={}", tres.substr(tres.find('/')), suggested_weight(nodes, weights));
  }
  findings.push_back(
      {.check = "billing-ignores-gpus",
       .severity = Severity::warning,
       .evidence = fmt::format("The billing weights of partition {} leave out {}, so those GPUs are free.", name,
                               listed(missing)),
       .fix = {"# In slurm.conf. The weight is what a GPU's share of CPUs and memory costs now; choose your own.",
               partition_line(name, &partition, "TRESBillingWeights", changed),
               "# Then run scontrol reconfigure. slurmctld refuses a weight for a TRES that it does not track."},
       .impact = cluster.impact(store::all_of(
           {store::equals(&model::Job::partition, name), store::negated(store::equals(&model::Job::gpus, 0))}))});
}

// Finds the releases whose sreport loses GPU time (SchedMD's bug 8958).
void check_release(const Examination& cluster, Findings& findings) {
  const std::optional<SlurmRelease>& release = cluster.release();
  const bool is_affected =
      release && *release >= SlurmRelease{17, 2, -1} &&
      (*release < SlurmRelease{19, 5, 7} || (*release >= SlurmRelease{20, 2, -1} && *release < SlurmRelease{20, 2, 3}));
  if (!is_affected || !(lists(extra_tres(cluster).value_or(Names()), slurm::k_gpu) || cluster.has_any(shows_gpus()))) {
    return;
  }
  const auto [major, minor, patch] = *release;
  const bool is_certain = patch >= 0 || major < 19;
  findings.push_back(
      {.check = "sreport-undercounts-gpus",
       .severity = is_certain ? Severity::warning : Severity::note,
       .evidence =
           fmt::format("Slurm {}.{:02}{} {} GPU time in sreport's totals by account and user. sacct and "
                       "tresor are right.",
                       major, minor, patch >= 0 ? fmt::format(".{}", patch) : "", is_certain ? "loses" : "may lose"),
       .fix = {"# Upgrade slurmdbd to 19.05.7, or to 20.02.3 or later. Stored totals stay wrong until they are",
               "# made again, from the day of the first GPU job:",
               "sacctmgr rollup " + cluster.date(cluster.first_start(shows_gpus()).value_or(now()))},
       .needs_restart = true,
       .impact = cluster.impact(shows_gpus())});
}

} // namespace

void check_gpus(const Examination& cluster, Findings& findings) {
  const Int last_unrecorded = cluster.last_start(had_unrecorded_gpus());
  if (const std::optional<std::string> reason = reason_untracked(cluster, last_unrecorded)) {
    const std::set<std::string> types =
        cluster.nodes().empty() ? types_of_jobs(cluster, {}) : types_of(cluster.nodes());
    findings.push_back(
        {.check = "gpu-not-tracked",
         .severity = Severity::error,
         .evidence = *reason,
         .fix = tracking_fix(cluster, types),
         .needs_restart = true,
         .impact = cluster.impact(cluster.nodes().empty() ? had_unrecorded_gpus() : may_have_had_unrecorded_gpus())});
  } else {
    check_types(cluster, findings);
    if (const auto unrecorded = last_unrecorded ? cluster.impact(had_unrecorded_gpus()) : std::nullopt;
        unrecorded && unrecorded->jobs > 0) {
      const std::optional<Impact> unknown =
          cluster.impact(store::all_of({shows_no_gpus(), store::negated(store::is_set(&model::Job::gpus))}));
      findings.push_back(
          {.check = "gpu-missing-earlier",
           .severity = Severity::note,
           .evidence = fmt::format("Up to {}, jobs ran without their GPUs being recorded. Slurm's reports lack "
                                   "them. tresor has recovered the number for all but {}.",
                                   cluster.date(*last_unrecorded), counted(unknown->jobs, "job")),
           .fix = {"# Slurm cannot fill them in. To recover more, import the slurm.conf of that time with --as-of."},
           .impact = cluster.impact(may_have_had_unrecorded_gpus())});
    }
  }
  for (const auto& [name, partition] : cluster.partitions()) {
    check_weights(cluster, name, *partition, findings);
  }
  check_release(cluster, findings);
}

} // namespace tresor::doctor
