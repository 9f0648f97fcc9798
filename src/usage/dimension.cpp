#include "usage/dimension.hpp"

#include "base/text.hpp"
#include "slurm/tres.hpp"
#include "usage/hardware/dimensions.hpp"
#include "usage/logins.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/ranges.h>

namespace tresor {
namespace {

constexpr std::string_view k_no_gpus = "none";

Dimension of_field(const std::string& name, std::string heading, Text Job::* field) {
  return {name, {name, std::move(heading)}, [field](const Site&, const Cluster&) {
            return Classifier{{field}, [field](const Job& job) { return value_of(job.*field); }};
          }};
}

Classifier by_user(const Site& site, const Cluster& cluster) {
  return {{&Job::user, &Job::uid},
          [logins = Logins(site.snapshot.facts(cluster))](const Job& job) { return value_of(logins.of(job)); }};
}

Classifier by_cluster(const Site& /*site*/, const Cluster& cluster) {
  return {{}, [name = cluster.name](const Job&) { return Value(name); }};
}

// Slurm marks a key that the job got by default with a star.
Classifier by_wckey(const Site& /*site*/, const Cluster& /*cluster*/) {
  return {{&Job::wckey}, [](const Job& job) {
            return value_of(job.wckey.transform([](std::string_view key) { return key.substr(key.starts_with('*')); }));
          }};
}

Value size_of(const Job& job) {
  if (!job.cpus) {
    return {};
  }
  const auto most = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(*job.cpus)));
  return *job.cpus <= 2 ? fmt::to_string(*job.cpus) : fmt::format("{}-{}", most / 2 + 1, most);
}

Classifier by_size(const Site& /*site*/, const Cluster& /*cluster*/) {
  return {.columns = {&Job::cpus}, .value = size_of, .rank = [](const Value& size) {
            return parse_int(split_once(std::get<std::string>(size), '-').first).value_or(0);
          }};
}

// The typed entries break the total down. What they leave over is untyped.
std::vector<slurm::TresEntry> gpus_by_type(const Job& job) {
  std::vector<slurm::TresEntry> types;
  int64_t rest = job.gpus.value_or(0);
  for (const auto& [name, count] : slurm::tres_entries(job.other_tres.value_or(""))) {
    if (name.starts_with(slurm::k_typed_gpu_prefix) && count > 0) {
      types.push_back({name.substr(slurm::k_typed_gpu_prefix.size()), count});
      rest -= count;
    }
  }
  if (rest > 0 || types.empty()) {
    types.push_back({rest > 0 ? k_untyped_gpus : k_no_gpus, rest});
  }
  return types;
}

Value gpu_type_of(const Job& job) {
  std::vector<std::string_view> names;
  for (const slurm::TresEntry& type : gpus_by_type(job)) {
    names.push_back(type.name);
  }
  return job.gpus ? Value(fmt::to_string(fmt::join(names, "+"))) : Value();
}

// A job with several types shares all that it holds in proportion to their GPUs.
std::vector<Part> split_by_gpu_type(const Job& job, const Allocation& whole) {
  const std::vector<slurm::TresEntry> types = gpus_by_type(job);
  if (types.size() == 1) {
    return {{gpu_type_of(job), whole}};
  }
  std::vector<Part> parts;
  std::vector<int64_t> weights;
  for (const slurm::TresEntry& type : types) {
    parts.push_back({std::string(type.name), {}});
    weights.push_back(type.count);
  }
  for (const auto resource :
       {&Allocation::cpus, &Allocation::gpus, &Allocation::mem_mib, &Allocation::nodes, &Allocation::billing}) {
    const std::vector<int64_t> shares = apportion(whole.*resource, weights);
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i].allocation.*resource = shares[i];
    }
  }
  return parts;
}

Classifier by_gpu_type(const Site& /*site*/, const Cluster& /*cluster*/) {
  return {{&Job::gpus, &Job::other_tres}, gpu_type_of, split_by_gpu_type};
}

} // namespace

Allocation allocation_of(const Job& job) {
  return {job.cpus.value_or(0), job.gpus.value_or(0), job.mem_mib.value_or(0), job.nodes.value_or(0),
          job.billing.value_or(0)};
}

JobColumns allocation_columns() {
  return {&Job::cpus, &Job::gpus, &Job::mem_mib, &Job::nodes, &Job::billing};
}

std::vector<Dimension> dimensions(const Settings& settings) {
  std::vector<Dimension> all{
      {"user", {"user", "User"}, by_user},
      of_field("account", "Account", &Job::account),
      of_field("partition", "Partition", &Job::partition),
      of_field("qos", "QOS", &Job::qos),
      {"cluster", {"cluster", "Cluster"}, by_cluster},
      {"wckey", {"wckey", "WCKey"}, by_wckey},
      of_field("state", "State", &Job::state),
      of_field("reservation", "Reservation", &Job::reservation),
      {"gpu-type", {"gpu_type", "GPU type"}, by_gpu_type},
      {"size", {"size", "Size in CPUs"}, by_size},
  };
  all.append_range(hardware_dimensions());
  for (Dimension& lifted : lifted_dimensions(settings)) {
    if (std::ranges::contains(all, lifted.name, &Dimension::name)) {
      settings.section("fields").section(lifted.name).refuse("a dimension has this name already; choose another");
    }
    all.push_back(std::move(lifted));
  }
  return all;
}

std::vector<int64_t> apportion(int64_t whole, std::span<const int64_t> weights) {
  __extension__ using Wide = __int128;
  const Wide total = std::accumulate(weights.begin(), weights.end(), Wide{0});
  const Wide divisor = total != 0 ? total : static_cast<Wide>(weights.size());
  std::vector<int64_t> parts;
  std::vector<std::pair<Wide, size_t>> remainders;
  int64_t left = whole;
  for (const int64_t weight : weights) {
    const Wide scaled = Wide{whole} * (total != 0 ? weight : 1);
    remainders.emplace_back(-(scaled % divisor), parts.size());
    parts.push_back(static_cast<int64_t>(scaled / divisor));
    left -= parts.back();
  }
  std::ranges::sort(remainders);
  for (size_t i = 0; i < remainders.size() && left > 0; ++i, --left) {
    ++parts[remainders[i].second];
  }
  return parts;
}

} // namespace tresor
