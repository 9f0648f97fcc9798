#include "derive/deriver.hpp"

#include "base/text.hpp"
#include "derive/configuring.hpp"
#include "derive/gpus.hpp"
#include "derive/measurements.hpp"
#include "derive/memory.hpp"
#include "derive/placement.hpp"
#include "model/run.hpp"
#include "slurm/tres.hpp"

namespace tresor {
namespace {

// Raise this when a rule changes, so that stores derive their files again at the next import.
constexpr uint64_t k_rules_version = 1;

// From this number up, a count of CPUs or nodes is Slurm's "unset" or "unlimited".
Int real_count(const Int& count) {
  constexpr int64_t k_unset = UINT32_MAX - 1;
  return count < k_unset ? count : Int();
}

// Sets what AllocTRES and the columns beside it recorded.
void derive_recorded(Job& job, Arena& arena) {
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
  job.cpus = job.cpus ? job.cpus : real_count(job.alloc_cpus);
  job.nodes = job.nodes ? job.nodes : real_count(job.alloc_nodes);
  if (!job.tres_alloc.value_or("").empty() && !job.billing) {
    job.billing = 0; // Slurm leaves out a billing figure below 1.
  }
}

class ClusterDeriver : public Deriver {
public:
  explicit ClusterDeriver(const Facts& facts) : m_inventory(facts), m_gpu_tracking(facts, m_inventory) {}

  void derive(Job& job, std::span<const Step> steps, Arena& arena) override {
    derive_run(job, arena);
    if (job.started == 0) {
      job.cpus = job.nodes = job.billing = job.gpus = job.mem_mib = 0;
      job.gpus_source = job.mem_source = "not-started";
      return;
    }
    derive_recorded(job, arena);
    derive_placement(job, m_inventory, arena);
    derive_configuring(job, steps);
    JobEvidence evidence(job, m_inventory);
    derive_gpus(job, evidence, m_gpu_tracking, arena);
    derive_memory(job, evidence);
    derive_measurements(job, steps);
  }

  uint64_t fingerprint(Window window) const override {
    return stable_hash(
        fmt::format("{} {} {}", k_rules_version, m_inventory.fingerprint(window), m_gpu_tracking.fingerprint(window)));
  }

private:
  Inventory m_inventory;
  GpuTracking m_gpu_tracking;
};

} // namespace

std::unique_ptr<Deriver> make_deriver(const Facts& facts) {
  return std::make_unique<ClusterDeriver>(facts);
}

} // namespace tresor
