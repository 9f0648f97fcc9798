#include "usage/slurm_rules/tres_set.hpp"

#include "model/accounting.hpp"
#include "model/recovered_types.hpp"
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
  Amounts amounts;
  count(job, amounts);
  return amounts;
}

void TresSet::count(const Job& job, Amounts& amounts) const {
  const int64_t recovered = job.recovered.value_or(0);
  const Usage one_second{.seconds = 1,
                         .cpu_seconds = job.cpus.value_or(0),
                         .gpu_seconds = (recovered & k_gpus_recovered) != 0 ? 0 : job.gpus.value_or(0),
                         .mem_mib_seconds = (recovered & k_mem_recovered) != 0 ? 0 : job.mem_mib.value_or(0),
                         .node_seconds = job.nodes.value_or(0),
                         .billing_seconds = job.billing.value_or(0)};
  measure(job, one_second, amounts);
}

JobColumns TresSet::job_columns() const {
  JobColumns columns = group_columns();
  for (const Source source : m_sources) {
    switch (source) {
    case Source::cpus:
      columns.emplace_back(&Job::cpus);
      break;
    case Source::memory:
      columns.append_range(JobColumns{&Job::mem_mib, &Job::recovered});
      break;
    case Source::nodes:
      columns.emplace_back(&Job::nodes);
      break;
    case Source::billing:
      columns.emplace_back(&Job::billing);
      break;
    case Source::gpus:
      columns.append_range(JobColumns{&Job::gpus, &Job::recovered});
      break;
    case Source::energy:
    case Source::other:
      break;
    }
  }
  return columns;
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
  for (std::string_view list = group.other_tres.value_or(""); !list.empty();) {
    const slurm::TresEntry entry = slurm::take_tres(list);
    if ((group.recovered.value_or(0) & k_gpu_types_recovered) != 0 &&
        entry.name.starts_with(slurm::k_typed_gpu_prefix)) {
      continue;
    }
    if (const auto index = find(entry.name); index && m_sources[*index] == Source::other) {
      amounts[*index] = entry.count * usage.seconds;
    }
  }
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
