#include "usage/slurm_rules/tres_set.hpp"

#include "model/accounting.hpp"
#include "slurm/tres.hpp"

#include <algorithm>

namespace tresor::slurm_rules {

void add(Amounts& total, std::span<const int64_t> more, int64_t times) {
  total.resize(std::max(total.size(), more.size()));
  for (size_t i = 0; i < more.size(); ++i) {
    total[i] += more[i] * times;
  }
}

TresSet::TresSet(std::span<const std::string> names) : m_names{"cpu"}, m_sources{Source::cpus} {
  for (const std::string& name : names) {
    if (!find(name)) {
      m_names.push_back(name);
      m_sources.push_back(source_of(name));
    }
  }
}

TresSet::Source TresSet::source_of(std::string_view name) {
  return name == "mem"          ? Source::memory
         : name == "node"       ? Source::nodes
         : name == "billing"    ? Source::billing
         : name == slurm::k_gpu ? Source::gpus
         : name == k_energy     ? Source::energy
                                : Source::other;
}

std::optional<size_t> TresSet::find(std::string_view name) const {
  const auto found = std::ranges::find(m_names, name);
  return found == m_names.end() ? std::nullopt : std::optional<size_t>(found - m_names.begin());
}

Amounts TresSet::counts(std::string_view list) const {
  Amounts amounts;
  for (const std::string& name : m_names) {
    amounts.push_back(slurm::tres_count(list, name).value_or(0));
  }
  return amounts;
}

Amounts TresSet::counts(const Job& job) const {
  Amounts amounts(size());
  for_each_recorded_tres(job, [&](std::string_view name, int64_t count) {
    if (const auto index = find(name)) {
      amounts[*index] = count;
    }
  });
  return amounts;
}

void TresSet::measure(const Job& group, const Usage& usage, Amounts& amounts) const {
  amounts.assign(size(), 0);
  for (size_t i = 0; i < size(); ++i) {
    switch (m_sources[i]) {
    case Source::cpus:
      amounts[i] = usage.cpu_seconds;
      break;
    case Source::memory:
      amounts[i] = usage.mem_mib_seconds - usage.mem_mib_seconds_recovered;
      break;
    case Source::nodes:
      amounts[i] = usage.node_seconds;
      break;
    case Source::billing:
      amounts[i] = usage.billing_seconds;
      break;
    case Source::gpus:
      amounts[i] = usage.gpu_seconds - usage.gpu_seconds_recovered;
      break;
    case Source::energy:
    case Source::other:
      break;
    }
  }
  for_each_recorded_tres(group, [&](std::string_view name, int64_t count) {
    if (const auto index = find(name); index && m_sources[*index] == Source::other) {
      amounts[*index] = count * usage.seconds;
    }
  });
}

JobColumns TresSet::group_columns() const {
  return std::ranges::contains(m_sources, Source::other) ? JobColumns{&Job::other_tres, &Job::recovered} : JobColumns{};
}

std::vector<std::string> tracked_tres(const Facts& facts) {
  std::vector<TresType> types = facts.all<TresType>();
  if (types.empty()) {
    return {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages", std::string(slurm::k_gpu)};
  }
  std::ranges::stable_sort(types, {}, &TresType::id);
  std::vector<std::string> names;
  for (const TresType& type : types) {
    if (type.deleted.value_or(0) == 0) {
      names.push_back(type.name.value_or(""));
    }
  }
  return names;
}

} // namespace tresor::slurm_rules
