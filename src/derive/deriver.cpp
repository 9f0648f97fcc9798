#include "derive/deriver.hpp"

#include "base/optional.hpp"
#include "base/text.hpp"
#include "derive/billing_tracking.hpp"
#include "derive/configuring.hpp"
#include "derive/gpus.hpp"
#include "derive/measurements.hpp"
#include "derive/memory.hpp"
#include "derive/placement_cache.hpp"
#include "derive/plausible_measurements.hpp"
#include "derive/runaway.hpp"
#include "model/plausibility.hpp"
#include "model/suspect.hpp"
#include "slurm/tres.hpp"

#include <fmt/ranges.h>

namespace tresor::derive {
namespace {

// Raise this when a rule changes, so that stores derive their files again at the next import.
constexpr uint64_t k_rules_version = 2;

// From this number up, a count of CPUs, nodes or GPUs is Slurm's "unset" or "unlimited".
constexpr int64_t k_unset = UINT32_MAX - 1;

// An exbibyte. The largest machines have more memory than k_unset MiB.
constexpr int64_t k_impossible_mib = int64_t{1} << 40;

Int real_count(const Int& count) {
  return count < k_unset ? count : Int();
}

bool is_placeholder_amount(std::string_view entry) {
  const auto [name, count] = split_once(entry, '=');
  const int64_t amount = parse_int(count).value_or(0);
  const bool is_count = name == "cpu" || name == "node" || name == "billing" || name.starts_with(slurm::k_gpu);
  return name != "energy" && (model::is_placeholder(amount) || (is_count && amount >= k_unset) ||
                              (name == "mem" && amount >= k_impossible_mib));
}

// Makes each amount unknown for which AllocTRES has a placeholder.
void drop_placeholder_amounts(model::Job& job, Arena& arena) {
  if (std::max({job.billing, job.gpus, job.mem_mib}) < k_unset && job.cpus && job.nodes && !job.other_tres) {
    return;
  }
  for (std::string_view list = job.tres_alloc.value_or(job.tres_alloc_part.value_or("")); !list.empty();) {
    const std::string_view entry = take_until(list, ',');
    if (!is_placeholder_amount(entry)) {
      continue;
    }
    model::mark_suspect(job, model::suspect::k_placeholder_allocation);
    if (entry.starts_with("billing=")) {
      job.billing = std::nullopt;
    } else if (entry.starts_with("mem=")) {
      job.mem_mib = std::nullopt;
      job.mem_source = std::nullopt;
    } else if (entry.starts_with(slurm::k_gpu) && job.gpus >= k_unset) {
      job.gpus = std::nullopt;
      job.gpus_source = std::nullopt;
      job.gpus_least = 0;
    }
    std::vector<std::string_view> others = split(job.other_tres.value_or(""), ',');
    if (std::erase_if(others, is_placeholder_amount) > 0) {
      job.other_tres = others.empty() ? Text() : arena.keep(fmt::to_string(fmt::join(others, ",")));
    }
  }
}

// Sets what AllocTRES and the columns beside it recorded.
void derive_recorded(model::Job& job, Instant billing_since, Arena& arena) {
  std::string others;
  for (std::string_view list = job.tres_alloc.value_or(job.tres_alloc_part.value_or("")); !list.empty();) {
    const std::string_view entry = take_until(list, ',');
    const auto [name, count] = split_once(entry, '=');
    if (name == "cpu") {
      job.cpus = real_count(parse_int(count));
    } else if (name == "node") {
      job.nodes = real_count(parse_int(count));
    } else if (name == "billing") {
      job.billing = parse_int(count);
    } else if (name != "mem" && name != slurm::k_gpu && name != "energy") { // Energy is a total, and no rate.
      others.append(others.empty() ? "" : ",").append(entry);
    }
  }
  job.other_tres = others.empty() ? Text() : arena.keep(others);
  job.cpus = job.cpus > 0 ? job.cpus : first_known(real_count(job.alloc_cpus), job.cpus);
  job.nodes = first_known(job.nodes, real_count(job.alloc_nodes));
  if (job.cpus == 0 && job.run_seconds > 0) {
    model::mark_suspect(job, model::suspect::k_zero_cpus);
    job.cpus = std::nullopt;
    job.nodes = job.nodes > 0 ? job.nodes : Int();
    return;
  }
  const bool had_billing = billing_since != k_max_time && job.run_start.value_or(k_max_time) >= billing_since;
  if (!job.billing && had_billing && !job.tres_alloc.value_or("").empty()) {
    job.billing = 0; // Slurm leaves out a billing figure below 1.
  }
}

class ClusterDeriver : public model::Deriver {
public:
  explicit ClusterDeriver(const model::Facts& facts)
      : m_inventory(facts), m_gpu_tracking(facts, m_inventory), m_billing_since(billing_recorded_since(facts)) {}

  void derive(model::Job& job, model::StepRange steps, Arena& arena) override {
    model::derive_plausible_run(job, arena);
    limit_runaway(job, m_inventory, arena);
    job.revoked = job.state == "REVOKED" ? Int(1) : Int();
    if (job.started == 0) {
      job.cpus = job.nodes = job.billing = job.gpus = job.mem_mib = 0;
      job.gpus_source = job.mem_source = "not-started";
      return;
    }
    derive_recorded(job, m_billing_since, arena);
    m_placements.derive(job, arena);
    derive_configuring(job, steps);
    JobEvidence evidence(job, m_inventory);
    derive_gpus(job, evidence, m_gpu_tracking, arena);
    derive_memory(job, evidence);
    drop_placeholder_amounts(job, arena);
    derive_measurements(job, steps);
    drop_implausible_measurements(job, steps);
  }

  uint64_t fingerprint(Window window) const override {
    return stable_hash(fmt::format("{} {} {} {}", k_rules_version,
                                   std::clamp(m_billing_since, window.from, std::max(window.from, window.to)),
                                   m_inventory.fingerprint(window), m_gpu_tracking.fingerprint(window)));
  }

private:
  Inventory m_inventory;
  PlacementCache m_placements{m_inventory};
  GpuTracking m_gpu_tracking;
  Instant m_billing_since;
};

} // namespace

std::unique_ptr<model::Deriver> make_deriver(const model::Facts& facts) {
  return std::make_unique<ClusterDeriver>(facts);
}

} // namespace tresor::derive
