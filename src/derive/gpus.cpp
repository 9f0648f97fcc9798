#include "derive/gpus.hpp"

#include "base/text.hpp"
#include "derive/gpu_bounds.hpp"
#include "slurm/tres.hpp"

namespace tresor::derive {
namespace {

using slurm::GpuCounts;
using Verdict = GpuTracking::Verdict;

constexpr std::string_view k_recorded = "recorded";

// The types of so many GPUs on those nodes, if the nodes leave no choice.
GpuCounts types_on(const NodeTotals& nodes, int64_t gpus) {
  GpuCounts types;
  for (const Hardware* node : nodes.each) {
    for (const GpuType& type : node->gpu_types) {
      const std::string name = lower(type.name);
      const auto same = std::ranges::find(types, name, &slurm::GpuCount::type);
      (same != types.end() ? *same : types.emplace_back(name)).count += type.count;
    }
  }
  if (types.size() == 1) {
    return {{types.front().type, gpus}};
  }
  return gpus == nodes.gpus ? types : GpuCounts();
}

void add_types(model::Job& job, GpuCounts types, JobEvidence& evidence, Arena& arena) {
  const auto is_unnamed = [](const slurm::GpuCount& entry) { return entry.type.empty() || entry.count == 0; };
  if (slurm::total_of(types) != job.gpus || std::ranges::any_of(types, is_unnamed)) {
    types = evidence.nodes() != nullptr ? types_on(*evidence.nodes(), *job.gpus) : GpuCounts();
  }
  std::erase_if(types, is_unnamed);
  if (types.empty()) {
    return;
  }
  std::vector<slurm::TresEntry> entries = slurm::tres_entries(job.other_tres.value_or(""));
  for (slurm::GpuCount& entry : types) {
    entry.type.insert(0, slurm::k_typed_gpu_prefix);
    entries.push_back({entry.type, entry.count});
  }
  job.other_tres = arena.keep(slurm::format_tres(std::move(entries)));
  job.recovered = job.recovered.value_or(0) | model::k_gpu_types_recovered;
}

bool has_only_tracked_types(const NodeTotals& nodes, const GpuTracking& tracking, Instant moment) {
  return std::ranges::all_of(nodes.each, [&](const Hardware* node) {
    return std::ranges::all_of(node->gpu_types,
                               [&](const GpuType& type) { return tracking.tracks_type(type.name, moment); });
  });
}

// A job that ran with 0 CPUs. That its record shows no GPUs proves nothing.
bool has_lost_its_allocation(const model::Job& job) {
  return !job.cpus && job.run_seconds > 0 &&
         (job.alloc_cpus == 0 || slurm::tres_count(job.tres_alloc.value_or(""), "cpu") == 0);
}

GpuBounds find_gpus(const model::Job& job, JobEvidence& evidence, const GpuTracking& tracking) {
  const std::string_view allocated = job.tres_alloc.value_or("");
  const Int in_part = slurm::tres_count(job.tres_alloc_part.value_or(""), slurm::k_gpu);
  if (const Int recorded = in_part && !job.tres_alloc ? in_part : slurm::gpu_count(allocated)) {
    return GpuBounds::exactly(*recorded, k_recorded);
  }
  const std::optional<GpuCounts> in_gres = job.gres_alloc ? slurm::parse_gres(*job.gres_alloc) : std::nullopt;
  if (in_gres && slurm::total_of(*in_gres) > 0) {
    return GpuBounds::exactly(*in_gres, "alloc-gres");
  }
  const Instant start = job.run_start.value_or(k_min_time);
  const Verdict verdict = tracking.at(start);
  if (verdict == Verdict::tracked && !allocated.empty()) {
    return GpuBounds::exactly(0, k_recorded);
  }
  if (const NodeTotals* nodes = evidence.nodes(); nodes != nullptr && nodes->gpus == 0) {
    return GpuBounds::exactly(0, "no-gpu-nodes");
  } else if (nodes != nullptr && !allocated.empty() && has_only_tracked_types(*nodes, tracking, start)) {
    return GpuBounds::exactly(0, k_recorded);
  }
  GpuBounds bounds = bound_gpus(job, evidence, verdict == Verdict::tracked);
  if (bounds.least == 0 && in_gres) {
    return GpuBounds::exactly(0, "alloc-gres");
  }
  if (bounds.least == 0 && !bounds.is_doubted && verdict == Verdict::presumed && !allocated.empty()) {
    return GpuBounds::exactly(0, k_recorded);
  }
  return bounds;
}

} // namespace

void derive_gpus(model::Job& job, JobEvidence& evidence, const GpuTracking& tracking, Arena& arena) {
  GpuBounds found = find_gpus(job, evidence, tracking);
  if (has_lost_its_allocation(job) && found.source != "no-gpu-nodes" &&
      (found.least == 0 || (found.source != k_recorded && found.source != "alloc-gres"))) {
    found.most = std::nullopt;
  }
  if (!found.is_exact()) {
    job.gpus_least = found.least;
    job.gpus_most = found.most;
    return;
  }
  job.gpus = found.least;
  job.gpus_source = found.source;
  if (found.source != k_recorded) {
    job.recovered = job.recovered.value_or(0) | model::k_gpus_recovered;
  }
  if (found.least > 0 && !job.other_tres.value_or("").contains(slurm::k_typed_gpu_prefix)) {
    add_types(job, std::move(found.types), evidence, arena);
  }
}

} // namespace tresor::derive
