#include "usage/hardware/job_source.hpp"

#include "slurm/tres.hpp"
#include "usage/hardware/fleet.hpp"

#include <algorithm>

namespace tresor::usage {

NodeAmounts GpuSplit::size_of(const derive::Hardware& hardware) const {
  NodeAmounts size = NodeAmounts::size_of(hardware);
  if (type) {
    const auto found = std::ranges::find(hardware.gpu_types, *type, gpu_type_name);
    size.gpus = found != hardware.gpu_types.end() ? found->count : 0;
  }
  return size;
}

NodeAmounts GpuSplit::counted_part(const NodeAmounts& amounts, const derive::Hardware& hardware) const {
  const bool is_split = std::ranges::contains(kinds, &hardware);
  if (type) {
    return {.gpus = is_split ? amounts.gpus : 0};
  }
  return {.cpus = amounts.cpus, .mem_mib = amounts.mem_mib, .gpus = is_split ? 0 : amounts.gpus};
}

Int GpuSplit::gpus_of_type(const model::Job& job, const derive::Hardware* hardware, int64_t gpus) const {
  if (hardware == nullptr || gpus == 0 || size_of(*hardware).gpus == 0) {
    return 0;
  }
  if (hardware->gpu_types.size() == 1) {
    return gpus;
  }
  std::vector<int64_t> counts;
  for (const derive::GpuType& each : hardware->gpu_types) {
    const std::string tres = std::string(slurm::k_typed_gpu_prefix) + each.name;
    counts.push_back(slurm::tres_count(job.other_tres.value_or(""), tres).value_or(0));
  }
  const auto place =
      static_cast<size_t>(std::ranges::find(hardware->gpu_types, *type, gpu_type_name) - hardware->gpu_types.begin());
  if (std::ranges::fold_left(counts, int64_t{0}, std::plus()) < gpus) {
    return counts[place] > 0 ? Int(counts[place]) : Int();
  }
  return apportion(gpus, counts)[place];
}

std::vector<Window> JobSource::slices() const {
  constexpr int64_t k_jobs_in_a_slice = 2'000'000;
  constexpr int64_t k_longest_slice = 366 * k_day;
  const store::ClusterContents contents = snapshot.contents(cluster);
  const int64_t count = contents.jobs / k_jobs_in_a_slice;
  const int64_t length =
      count == 0 ? k_longest_slice : std::clamp(contents.period.seconds() / count, k_day, k_longest_slice);
  std::vector<Window> parts;
  for (Instant from = edges.front(); from < edges.back(); from += length) {
    parts.push_back({from, std::min(from + length, edges.back())});
  }
  return parts;
}

} // namespace tresor::usage
