#include "usage/slurm_rules/tres_set.hpp"

#include "model/accounting.hpp"
#include "slurm/tres.hpp"

#include <algorithm>

namespace tresor::usage::slurm_rules {

void add(Amounts& total, std::span<const int64_t> more, int64_t times) {
  total.resize(std::max(total.size(), more.size()));
  for (size_t i = 0; i < more.size(); ++i) {
    total[i] += more[i] * times;
  }
}

TresSet::TresSet(std::span<const std::string> names) : m_names{"cpu"} {
  for (const std::string& name : names) {
    if (!find(name)) {
      m_names.push_back(name);
    }
  }
  for (const std::string& name : m_names) {
    const auto* resource = std::ranges::find(model::k_allocated_resources, name, &model::AllocatedResource::tres);
    m_resources.push_back(resource != model::k_allocated_resources.end() ? resource : nullptr);
  }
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

Amounts TresSet::counts(const model::Job& job) const {
  Amounts amounts(size());
  model::for_each_recorded_tres(job, [&](std::string_view name, int64_t count) {
    if (const auto index = find(name)) {
      amounts[*index] = count;
    }
  });
  return amounts;
}

void TresSet::measure(const model::Job& group, const model::Usage& usage, Amounts& amounts) const {
  amounts.assign(size(), 0);
  for (size_t i = 0; i < size(); ++i) {
    if (const model::AllocatedResource* resource = m_resources[i]) {
      const int64_t recovered = resource->recovered_seconds != nullptr ? usage.*resource->recovered_seconds : 0;
      amounts[i] = usage.*resource->seconds - recovered;
    }
  }
  model::for_each_recorded_tres(group, [&](std::string_view name, int64_t count) {
    if (const auto index = find(name); index && is_other_tres(*index)) {
      amounts[*index] = count * usage.seconds;
    }
  });
}

model::JobColumns TresSet::group_columns() const {
  for (size_t index = 0; index < size(); ++index) {
    if (is_other_tres(index)) {
      return {&model::Job::other_tres, &model::Job::recovered};
    }
  }
  return {};
}

std::vector<std::string> tracked_tres(const model::Facts& facts) {
  std::vector<model::TresType> types = facts.all<model::TresType>();
  if (types.empty()) {
    return {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages", std::string(slurm::k_gpu)};
  }
  std::ranges::stable_sort(types, {}, &model::TresType::id);
  std::vector<std::string> names;
  for (const model::TresType& type : types) {
    if (type.deleted.value_or(0) == 0) {
      names.push_back(type.name.value_or(""));
    }
  }
  return names;
}

} // namespace tresor::usage::slurm_rules
