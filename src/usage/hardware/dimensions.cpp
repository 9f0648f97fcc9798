#include "usage/hardware/dimensions.hpp"

#include "usage/hardware/fleet.hpp"
#include "usage/hardware/shares.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tresor {
namespace {

// A node's features count as one value here, so that the groups add up to the whole.
Value value_for(const Fleet& fleet, NodeTrait trait, const Share& share) {
  if (share.hardware == nullptr) {
    return {};
  }
  if (trait == NodeTrait::feature) {
    return fmt::to_string(fmt::join(share.hardware->active_features, ","));
  }
  return fleet.values_of(trait, share.node, *share.hardware).front();
}

Classifier classify_by(NodeTrait trait, const Site& site, const Cluster& cluster) {
  std::vector<const Cluster*> clusters;
  for (const Cluster& each : site.snapshot.clusters()) {
    clusters.push_back(&each);
  }
  require_inventory(site, clusters);

  const auto fleet = std::make_shared<const Fleet>(site, cluster);
  const bool needs_names = trait == NodeTrait::node_class && fleet->classes_depend_on_names();
  Classifier classifier;
  classifier.columns = needs_names ? JobColumns{&Job::node_kinds, &Job::node_list} : JobColumns{&Job::node_kinds};
  classifier.split = [=](const Job& job, const Allocation& whole) {
    std::vector<Part> parts;
    for (const Share& share : (needs_names ? shares_of_nodes : shares_of_kinds)(job, whole, fleet->inventory())) {
      const Value value = value_for(*fleet, trait, share);
      const auto found = std::ranges::find(parts, value, &Part::value);
      Allocation& sum = (found != parts.end() ? *found : parts.emplace_back(value)).allocation;
      sum = {sum.cpus + share.allocation.cpus, sum.gpus + share.allocation.gpus, sum.mem_mib + share.allocation.mem_mib,
             sum.nodes + share.allocation.nodes, sum.billing + share.allocation.billing};
    }
    return parts;
  };
  // Where one value must do, it is that of most of the job's nodes.
  classifier.value = [split = classifier.split](const Job& job) {
    constexpr int64_t k_more_than_any_job_has = 1'000'000'000;
    const std::vector<Part> parts = split(job, {.nodes = k_more_than_any_job_has});
    return std::ranges::max(parts, {}, [](const Part& part) { return part.allocation.nodes; }).value;
  };
  return classifier;
}

Dimension dimension_of(NodeTrait trait) {
  return {std::string(k_node_trait_names.at(static_cast<size_t>(trait))), column_of(trait),
          [trait](const Site& site, const Cluster& cluster) { return classify_by(trait, site, cluster); }};
}

Classifier classify_by_constraint(const Site& /*site*/, const Cluster& /*cluster*/) {
  return {{&Job::constraints},
          [](const Job& job) { return job.constraints ? Value(usual_constraint(*job.constraints)) : Value(); }};
}

Classifier classify_by_configuring(const Site& /*site*/, const Cluster& /*cluster*/) {
  return {{&Job::configuring_cause, &Job::configuring_source}, [](const Job& job) {
            return job.configuring_source == "log" && !job.configuring_cause ? Value("none")
                                                                             : value_of(job.configuring_cause);
          }};
}

} // namespace

std::string usual_constraint(std::string_view text) {
  const std::optional<slurm::Constraint> constraint = slurm::Constraint::parse(text);
  return constraint ? constraint->text() : std::string(text);
}

std::vector<Dimension> hardware_dimensions() {
  return {dimension_of(NodeTrait::node_class),
          dimension_of(NodeTrait::has_gpu),
          dimension_of(NodeTrait::feature),
          {"constraint", {"constraint", "Constraint"}, classify_by_constraint},
          {"configuring", {"configuring", "Configuring"}, classify_by_configuring}};
}

} // namespace tresor
