#include "derive/plausible_measurements.hpp"

#include "model/plausibility.hpp"
#include "model/suspect.hpp"
#include "slurm/tres.hpp"

#include <algorithm>
#include <array>

namespace tresor::derive {
namespace {

constexpr int64_t k_mib_per_gib = 1024;

// Far above any hardware, so that only placeholders and counters that wrapped around exceed them.
constexpr int64_t k_most_mib_per_node = int64_t{256} << 20;
constexpr double k_most_watts_per_node = 100'000;
constexpr int64_t k_most_nodes = 100'000;

constexpr int64_t k_rounded_energy_placeholder = 4'290'000'000;
constexpr double k_most_watts_of_real_node = 20'000;

// Before Slurm 18.08, sizes were KiB in 32 bits.
bool is_placeholder_size(int64_t bytes) {
  return model::is_placeholder(bytes) || (bytes % 1024 == 0 && model::is_placeholder(bytes / 1024));
}

bool has_placeholder(model::StepRange steps, std::string_view tres) {
  return std::ranges::any_of(steps, [&](const model::Step& step) {
    return std::ranges::any_of(std::array{step.in_max, step.in_total, step.in_average}, [&](const Text& list) {
      return list && is_placeholder_size(slurm::tres_count(*list, tres).value_or(0));
    });
  });
}

int64_t node_count_or_most(const model::Job& job) {
  if (job.nodes > 0) {
    return *job.nodes;
  }
  return job.cpus > 0 ? *job.cpus : k_most_nodes;
}

bool is_impossible_peak(const model::Job& job, const Int& peak_mib, model::StepRange steps, std::string_view tres) {
  // The smallest placeholder is 4 GiB, so the steps of most jobs need no second look.
  return peak_mib >= 4 * k_mib_per_gib &&
         (*peak_mib / node_count_or_most(job) > k_most_mib_per_node || has_placeholder(steps, tres));
}

bool is_impossible_energy(const model::Job& job) {
  if (!job.energy_used_joules) {
    return false;
  }
  if (model::is_placeholder(*job.energy_used_joules)) {
    return true;
  }
  // sacct rounds the 32-bit placeholder to 4.29G. A large job can really use that much.
  const bool may_be_placeholder = job.energy_used_joules == k_rounded_energy_placeholder;
  const double most_watts = may_be_placeholder ? k_most_watts_of_real_node : k_most_watts_per_node;

  // Sensors are read at intervals, so a short job may be given the energy of a longer time.
  const auto seconds = static_cast<double>(job.run_seconds.value_or(0) + job.suspended.value_or(0) + k_hour);
  return job.run_seconds && static_cast<double>(*job.energy_used_joules) >
                                most_watts * static_cast<double>(node_count_or_most(job)) * seconds;
}

} // namespace

void drop_implausible_measurements(model::Job& job, model::StepRange steps) {
  const auto drop_if = [&](bool is_impossible, Int& measurement, std::string_view cause) {
    if (is_impossible) {
      measurement = std::nullopt;
      model::mark_suspect(job, cause);
    }
  };
  if (job.cpu_used_us && job.cpus && job.run_seconds) {
    drop_if(model::is_impossible_cpu_time(*job.cpu_used_us, *job.cpus, *job.run_seconds), job.cpu_used_us,
            model::suspect::k_cpu_time);
  }
  constexpr int64_t k_microseconds = 1'000'000;
  drop_if(job.cpu_used_us &&
              (*job.cpu_used_us >= INT64_MAX / 16 || model::is_placeholder(*job.cpu_used_us / k_microseconds)),
          job.cpu_used_us, model::suspect::k_placeholder);
  drop_if(is_impossible_peak(job, job.mem_peak_mib, steps, "mem"), job.mem_peak_mib, model::suspect::k_placeholder);
  drop_if(is_impossible_peak(job, job.gpu_mem_peak_mib, steps, "gres/gpumem"), job.gpu_mem_peak_mib,
          model::suspect::k_placeholder);
  drop_if(job.gpu_peak_percent >= INT32_MAX, job.gpu_peak_percent, model::suspect::k_placeholder);
  drop_if(is_impossible_energy(job), job.energy_used_joules, model::suspect::k_placeholder);
}

} // namespace tresor::derive
