#include "derive/gpu_bounds.hpp"

#include "base/text.hpp"
#include "slurm/billing.hpp"

#include <cmath>

namespace tresor::derive {
namespace {

using slurm::GpuCounts;
using slurm::total_of;

GpuBounds at_least(int64_t gpus, std::string_view source) {
  return {.least = gpus, .source = source};
}

// --gres=gpu:1,gpu:a100:2 means different things in different releases.
bool mixes_typed_and_untyped(const GpuCounts& gpus) {
  return gpus.size() > 1 && std::ranges::contains(gpus, "", &slurm::GpuCount::type);
}

GpuBounds by_tasks(const model::Job& job, const KnownRequest& known, int64_t nodes, std::string_view source) {
  const slurm::Request& request = known.request;
  const auto gpus_with = [&](int64_t tasks) {
    slurm::Request changed = request;
    changed.tasks = tasks;
    return changed.gpu_counts(nodes);
  };
  // With both --ntasks and --ntasks-per-node, some releases fill every node.
  const int64_t fewest = request.tasks.value_or(request.task_count(nodes));
  Int most = std::max(fewest, request.tasks_per_node.value_or(0) * nodes);
  if (!known.is_complete && !request.tasks) {
    if (request.tasks_per_node) {
      most = fewest;
    } else if (job.cpus && !request.overcommit) {
      most = *job.cpus / std::max<int64_t>(request.cpus_per_task.value_or(1), 1);
    } else {
      most = std::nullopt;
    }
  }
  const GpuCounts least = gpus_with(fewest);
  return {.least = total_of(least),
          .most = most ? Int(total_of(gpus_with(*most))) : Int(),
          .source = source,
          .types = least};
}

// What the request gives if the job did not get whole nodes.
GpuBounds by_request_options(const model::Job& job, const KnownRequest& known, const Int& nodes,
                             std::string_view source) {
  const slurm::Request& request = known.request;
  const GpuCounts gpus = request.gpu_counts(nodes.value_or(1));
  if (known.is_gpus_doubted || mixes_typed_and_untyped(gpus)) {
    return {.is_doubted = true};
  }
  if (!request.names_gpus()) {
    return {};
  }
  if (request.gpus) {
    return GpuBounds::exactly(gpus, source);
  }
  const bool is_per_node = (request.gres && !request.gres->empty()) || request.gpus_per_node;
  if (nodes && is_per_node) {
    return GpuBounds::exactly(gpus, source);
  }
  if (request.gpus_per_socket) { // Slurm gives them on each socket that it happens to use.
    return at_least(total_of(*request.gpus_per_socket) * nodes.value_or(1), source);
  }
  return nodes ? by_tasks(job, known, *nodes, source) : at_least(total_of(gpus), source);
}

// Up to Slurm 20.02: gpu:2 for each node, and from 19.05 with PER_NODE:, PER_JOB: and so on before it.
GpuBounds by_req_gres(std::string_view list, const Int& nodes) {
  const std::string_view unit = list.starts_with("PER_") ? take_until(list, ':') : "PER_NODE";
  slurm::Request request{.gres = slurm::parse_gres(list)};
  if (!request.names_gpus()) {
    return {};
  }
  if (unit == "PER_JOB" || (unit == "PER_NODE" && nodes)) {
    return GpuBounds::exactly(request.gpu_counts(unit == "PER_JOB" ? 1 : *nodes), "req-gres");
  }
  return at_least(total_of(*request.gres), "req-gres");
}

// ReqTRES is multiplied out for the fewest nodes that would do.
GpuBounds by_req_tres(std::string_view list, const Int& nodes, bool is_tracked) {
  const Int gpus = slurm::gpu_count(list);
  if (!gpus) {
    return is_tracked && !list.empty() ? GpuBounds::exactly(0, "req-tres") : GpuBounds();
  }
  const bool has_those_nodes = nodes && slurm::tres_count(list, "node") == nodes;
  return has_those_nodes ? GpuBounds::exactly(*gpus, "req-tres") : at_least(*gpus, "req-tres");
}

// The request as scontrol showed it, unless its record may have been cut before the GPUs.
const KnownRequest* shown_with_gpus(JobEvidence& evidence) {
  const KnownRequest* shown = evidence.shown();
  return shown != nullptr && (shown->is_complete || shown->request.names_gpus() || shown->is_gpus_doubted) ? shown
                                                                                                           : nullptr;
}

// Whether the job may have had --exclusive in a place that tresor cannot see, such as a script that was not stored.
bool may_be_exclusive(const model::Job& job, JobEvidence& evidence) {
  const KnownRequest* typed = evidence.typed();
  if (shown_with_gpus(evidence) != nullptr || (typed != nullptr && typed->is_complete)) {
    return false;
  }
  if (typed != nullptr && job.cpus && typed->request.cpu_count(evidence.node_count().value_or(1)) >= *job.cpus) {
    return false;
  }
  // Rounding up to whole cores at most doubles a request on the processors that GPU nodes have.
  const Int asked = slurm::tres_count(job.tres_req.value_or(""), "cpu");
  const bool got_far_more = asked && job.cpus > 2 * *asked && !(typed != nullptr && typed->request.cpus_per_gpu);
  return evidence.holds_all_cpus().value_or(got_far_more);
}

// From the most reliable source of the request that gives a number.
GpuBounds bounds_by_request(const model::Job& job, JobEvidence& evidence, bool is_tracked) {
  const Int nodes = evidence.node_count();
  if (const KnownRequest* shown = shown_with_gpus(evidence)) {
    // scontrol shows the request after every default and plugin, so a job without a GPU request there has none.
    const bool asks_none = !shown->request.names_gpus() && !shown->is_gpus_doubted;
    return asks_none ? GpuBounds::exactly(0, "snapshot") : by_request_options(job, *shown, nodes, "snapshot");
  }
  GpuBounds bounds = by_req_gres(job.gres_req.value_or(""), nodes);
  if (bounds.source.empty()) {
    bounds = by_req_tres(job.tres_req.value_or(""), nodes, is_tracked);
  }
  if (const KnownRequest* typed = bounds.is_exact() ? nullptr : evidence.typed()) {
    GpuBounds asked = by_request_options(job, *typed, nodes, typed->is_gpus_in_script ? "script" : "submit-line");
    return asked.least >= bounds.least ? asked : bounds;
  }
  return bounds;
}

// The numbers of GPUs that explain the job's billing under its partition's weights. A billing that the other resources
// explain does not prove 0 GPUs: Slurm refuses a weight for untracked GPUs, so the weights may have differed then.
GpuBounds by_billing(const model::Job& job, JobEvidence& evidence) {
  const Configuration* partition = evidence.partition();
  const NodeTotals* nodes = evidence.nodes();
  // The components of a heterogeneous job are billed for what they asked for.
  if (partition == nullptr || nodes == nullptr || !job.tres_alloc || job.billing.value_or(0) == 0 || job.het_offset) {
    return {};
  }
  const auto weights = slurm::parse_billing_weights(partition->keys.get("TRESBillingWeights").value_or(""));
  if (!weights) {
    return {};
  }
  std::optional<std::string> typed;
  for (const Hardware* node : nodes->each) {
    for (const GpuType& type : node->gpu_types) {
      const std::string name = std::string(slurm::k_typed_gpu_prefix) + type.name;
      if (typed && slurm::weight_of(*weights, *typed) != slurm::weight_of(*weights, name)) {
        return {};
      }
      typed = name;
    }
  }
  const Configuration* cluster = evidence.configuration();
  const auto rule = slurm::billing_rule(cluster != nullptr ? cluster->keys.get("PriorityFlags").value_or("") : "");
  std::vector<slurm::TresEntry> entries = slurm::tres_entries(*job.tres_alloc);
  const std::string type_name = typed.value_or("");
  entries.insert(entries.begin(), {{slurm::k_gpu}, {type_name}});

  // Billing never falls as GPUs are added, so a binary search finds both ends of the range that fits.
  const auto first_billed_above = [&](int64_t billing, double rounding) {
    int64_t low = 0;
    for (int64_t high = nodes->gpus + 1; low < high;) {
      const int64_t middle = entries[0].count = entries[1].count = low + (high - low) / 2;
      const bool is_above =
          std::floor(slurm::billing_of(entries, *weights, rule) + rounding) > static_cast<double>(billing);
      std::tie(low, high) = is_above ? std::pair(low, middle) : std::pair(middle + 1, high);
    }
    return low;
  };
  constexpr double k_rounding = 1e-6;
  const int64_t least = first_billed_above(*job.billing - 1, k_rounding);
  const int64_t most = first_billed_above(*job.billing, -k_rounding) - 1;
  return least > 0 && least <= most ? GpuBounds{.least = least, .most = most, .source = "billing"} : GpuBounds();
}

// Intersects the two ranges. Returns false if they do not overlap.
bool narrow(GpuBounds& bounds, GpuBounds by) {
  const bool was_exact = bounds.is_exact();
  bounds.least = std::max(bounds.least, by.least);
  bounds.most = bounds.most && by.most ? std::min(bounds.most, by.most) : std::max(bounds.most, by.most);
  bounds.is_doubted = bounds.is_doubted || by.is_doubted;
  if (!was_exact && bounds.is_exact()) {
    bounds.source = by.source;
    bounds.types = std::move(by.types);
  }
  return bounds.least <= bounds.most.value_or(bounds.least);
}

} // namespace

GpuBounds bound_gpus(const model::Job& job, JobEvidence& evidence, bool is_tracked) {
  if (const KnownRequest* shown = evidence.shown(); shown != nullptr && shown->allocated_gpus) {
    return GpuBounds::exactly(*shown->allocated_gpus, "snapshot");
  }
  const NodeTotals* nodes = evidence.nodes();
  const GpuBounds possible{.most = nodes != nullptr ? Int(nodes->gpus) : Int(), .is_doubted = true};
  GpuBounds asked = bounds_by_request(job, evidence, is_tracked);
  if (evidence.is_exclusive() && evidence.holds_all_cpus() == true) {
    asked = GpuBounds::exactly(nodes->gpus, "whole-node");
  } else if (evidence.is_exclusive() || may_be_exclusive(job, evidence)) {
    asked.most = std::nullopt;
  }
  GpuBounds bounds{.most = possible.most};
  return narrow(bounds, asked) && narrow(bounds, by_billing(job, evidence)) ? bounds : possible;
}

} // namespace tresor::derive
