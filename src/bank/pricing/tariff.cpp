#include "bank/pricing/tariff.hpp"

#include "base/text.hpp"

#include <set>

namespace tresor::bank {
namespace {

Usage usage_over(const Allocation& allocation, int64_t seconds) {
  Usage usage;
  usage.add({.seconds = 1,
             .cpu_seconds = allocation.cpus,
             .gpu_seconds = allocation.gpus,
             .mem_mib_seconds = allocation.mem_mib,
             .node_seconds = allocation.nodes,
             .billing_seconds = allocation.billing},
            seconds);
  return usage;
}

// The usage of one resource. Also marks in `cost` that this resource's count is needed.
Amount amount_used(Cost& cost, const Usage& usage, std::string_view resource) {
  if (resource == k_cpu) {
    cost.needs_cpus = true;
    return of_seconds(usage.cpu_seconds);
  }
  if (resource == k_mem) {
    cost.needs_memory = true;
    return of_mib_seconds(usage.mem_mib_seconds);
  }
  if (resource == k_billing) {
    cost.needs_billing = true;
    return of_seconds(usage.billing_seconds);
  }
  cost.needs_gpus = true;
  return of_seconds(usage.gpu_seconds);
}

Condition is_among_keys(JobColumn column, const auto& index) {
  std::vector<std::string> names;
  names.reserve(index.size());
  for (const auto& [name, budgets] : index) {
    names.push_back(name);
  }
  return is_in(column, names);
}

} // namespace

int64_t Cost::incomplete_jobs(const JobCounts& jobs) const {
  return std::max({misses_all ? jobs.all : 0, needs_cpus ? jobs.cpu_unknown : 0, needs_gpus ? jobs.gpu_unknown : 0,
                   needs_memory ? jobs.mem_unknown : 0, needs_billing ? jobs.billing_unknown : 0});
}

Tariff::Tariff(const Bank& bank, const Cluster& cluster, std::span<const Budget* const> budgets,
               std::span<const Rate> rates)
    : m_cluster(cluster.name) {
  const AccountTree& tree = bank.account_tree(cluster);
  std::set<std::string> resources;
  for (size_t index = 0; index < budgets.size(); ++index) {
    const Project& project = *budgets[index]->project;
    m_resources.push_back(budgets[index]->resource);
    if (!project.covers(cluster.name)) {
      continue;
    }
    resources.insert(budgets[index]->resource);
    if (project.account.empty()) {
      m_by_qos[project.qos].push_back(index);
    } else if (project.account == AccountTree::k_root) {
      m_of_root.push_back(index);
    } else {
      for (const std::string& account : tree.subtree(project.account)) {
        m_by_account[account].push_back(index);
      }
    }
  }
  std::ranges::copy_if(rates, std::back_inserter(m_rates),
                       [&](const Rate& rate) { return resources.contains(rate.unit); });

  const auto rates_name = [&](std::string Place::* member) {
    return std::ranges::any_of(m_rates, [&](const Rate& rate) { return !(rate.place.*member).empty(); });
  };
  if (!m_by_account.empty()) {
    m_columns.emplace_back(&Job::account);
  }
  if (!m_by_qos.empty() || rates_name(&Place::qos)) {
    m_columns.emplace_back(&Job::qos);
  }
  if (rates_name(&Place::partition)) {
    m_columns.emplace_back(&Job::partition);
  }
  if (std::ranges::contains(m_rates, k_gpu, &Rate::resource)) {
    m_columns.emplace_back(&Job::gpus); // Such a rate fits only the jobs that have some.
  }
  std::vector<std::string> dimensions;
  if (rates_name(&Place::node_class)) {
    dimensions.emplace_back("class");
    m_key_members.push_back(&Place::node_class);
  }
  const auto is_typed = [](const std::string& resource) { return !gpu_type_of(resource).empty(); };
  if (rates_name(&Place::gpu_type) || std::ranges::any_of(resources, is_typed)) {
    dimensions.emplace_back("gpu-type");
    m_key_members.push_back(&Place::gpu_type);
  }
  if (!dimensions.empty() && !bank.clusters().empty()) {
    m_keys = Grouping(bank.site(), dimensions).keys(cluster);
    m_columns = joined({m_columns, m_keys->columns(), allocation_columns()});
  }
}

Condition Tariff::condition() const {
  // Past this, testing each job costs more than it saves.
  constexpr size_t k_most_names = 64;
  if (!m_of_root.empty() || m_by_account.size() + m_by_qos.size() > k_most_names) {
    return {};
  }
  std::vector<Condition> parts;
  if (!m_by_account.empty()) {
    parts.push_back(is_among_keys(&Job::account, m_by_account));
  }
  if (!m_by_qos.empty()) {
    parts.push_back(is_among_keys(&Job::qos, m_by_qos));
  }
  return any_of(std::move(parts));
}

std::vector<Instant> Tariff::change_times() const {
  std::set<Instant> moments;
  for (const Rate& rate : m_rates) {
    moments.insert({rate.valid.from, rate.valid.to});
  }
  return {moments.begin(), moments.end()};
}

Tariff::Match Tariff::match(const Job& job) const {
  Match found{.budgets = m_of_root};
  const auto add_budgets = [&](const Index& index, const Text& name) {
    if (const auto entry = index.find(std::string(name.value_or(""))); entry != index.end()) {
      found.budgets.append_range(entry->second);
    }
  };
  add_budgets(m_by_account, job.account);
  add_budgets(m_by_qos, job.qos);
  if (found.budgets.empty()) {
    return found;
  }

  const Place place{.cluster = m_cluster,
                    .partition = std::string(job.partition.value_or("")),
                    .qos = std::string(job.qos.value_or(""))};
  if (!m_keys) {
    found.pieces.push_back({.place = place});
    return found;
  }
  for (const auto& [key, allocation] : m_keys->parts(job, allocation_of(job), std::nullopt)) {
    Place& own = found.pieces.emplace_back(place, allocation).place;
    for (size_t index = 0; index < key.size(); ++index) {
      if (const auto* name = std::get_if<std::string>(&key[index])) {
        own.*m_key_members[index] = *name;
      }
    }
    own.gpu_type = lower(own.gpu_type);
  }
  return found;
}

Cost Tariff::cost(const Match& match, size_t budget, const Usage& usage, Instant moment) const {
  const std::string& resource = m_resources[budget];
  const std::string_view gpu_type = gpu_type_of(resource);
  Cost cost;
  if (!is_priced(resource) && gpu_type.empty()) {
    cost.amount = amount_used(cost, usage, resource);
    return cost;
  }
  for (const Match::Piece& piece : match.pieces) {
    const Usage part = m_keys ? usage_over(piece.allocation, usage.seconds) : usage;
    if (is_priced(resource)) {
      add_price(cost, resource, piece.place, part, moment);
    } else if (piece.place.gpu_type == gpu_type) {
      cost.amount += amount_used(cost, part, k_gpu);
    } else if (piece.place.gpu_type.empty() || piece.place.gpu_type == k_untyped_gpus) {
      cost.misses_all |= amount_used(cost, part, k_gpu) > 0;
    }
  }
  return cost;
}

void Tariff::add_price(Cost& cost, std::string_view unit, const Place& place, const Usage& usage,
                       Instant moment) const {
  bool has_rate = false;
  for (const std::string_view resource : {k_cpu, k_gpu, k_mem, k_billing}) {
    if (const Rate* rate = find_rate(m_rates, unit, resource, place, moment)) {
      has_rate |= resource != k_gpu || usage.gpu_seconds > 0;
      cost.amount += rate->price == 0 ? 0 : cost_of(amount_used(cost, usage, resource), rate->price);
    } else if (resource == k_gpu && std::ranges::any_of(m_rates, [&](const Rate& other) {
                 return other.unit == unit && other.resource == k_gpu && other.valid.contains(moment);
               })) {
      // If some GPUs have a price, one without is taken as an oversight and not as free.
      cost.misses_all |= amount_used(cost, usage, k_gpu) > 0;
    }
  }
  // The general rate stands in where the class or the type is unknown, but another may be the right one.
  const bool lacks_type = usage.gpu_seconds > 0 && (place.gpu_type.empty() || place.gpu_type == k_untyped_gpus);
  const bool is_in_doubt = std::ranges::any_of(m_rates, [&](const Rate& rate) {
    return rate.unit == unit && rate.valid.contains(moment) &&
           ((place.node_class.empty() && !rate.place.node_class.empty()) ||
            (lacks_type && !rate.place.gpu_type.empty()));
  });
  cost.misses_all |= (!has_rate || is_in_doubt) && usage.seconds > 0;
}

Usage usage_of(const Job& job, int64_t seconds) {
  return usage_over(allocation_of(job), seconds);
}

JobCounts counts_of(const Job& job) {
  return {.all = 1,
          .cpu_unknown = job.cpus ? 0 : 1,
          .gpu_unknown = job.gpus ? 0 : 1,
          .mem_unknown = job.mem_mib ? 0 : 1,
          .billing_unknown = job.billing ? 0 : 1};
}

JobColumns joined(std::initializer_list<JobColumns> lists) {
  std::set<JobColumn> columns;
  for (const JobColumns& list : lists) {
    columns.insert(list.begin(), list.end());
  }
  return {columns.begin(), columns.end()};
}

} // namespace tresor::bank
