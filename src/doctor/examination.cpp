#include "doctor/examination.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"

#include <fmt/format.h>

namespace tresor::doctor {
namespace {

constexpr std::array k_all_time{k_min_time, k_max_time};

std::optional<SlurmRelease> parse_release(std::string_view text) {
  const Int major = parse_int(take_until(text, '.'));
  const Int minor = parse_int(take_until(text, '.'));
  const Int patch = parse_int(text.substr(0, text.find_first_not_of("0123456789")));
  return major && minor ? std::optional(SlurmRelease{*major, *minor, patch.value_or(-1)}) : std::nullopt;
}

// Keys are stored in lower case. This gives the usual spelling, for lines that people will paste into slurm.conf.
std::string_view spelling_of(std::string_view key) {
  constexpr std::string_view k_keys =
      "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind Default DefaultTime DefCpuPerGPU DefMemPerCPU "
      "DefMemPerGPU DefMemPerNode DenyAccounts DenyQos DisableRootJobs ExclusiveTopo ExclusiveUser GraceTime Hidden "
      "LLN MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode MaxNodes MaxTime MinNodes Nodes OverSubscribe "
      "OverTimeLimit PowerDownOnIdle PreemptMode Priority PriorityJobFactor PriorityTier QOS ReqResv ResumeTimeout "
      "RootOnly SelectTypeParameters Shared State SuspendTime SuspendTimeout TRESBillingWeights";
  for (const std::string_view known : words(k_keys)) {
    if (equals_ignoring_case(known, key)) {
      return known;
    }
  }
  return key;
}

std::string assignment(std::string_view key, std::string_view value) {
  const std::string_view quote = value.empty() || value.find_first_of("= ") != std::string_view::npos ? "\"" : "";
  return fmt::format("{}={}{}{}", spelling_of(key), quote, value, quote);
}

} // namespace

Examination::Examination(const usage::Site& site, const usage::Scope& scope)
    : m_site(site), m_scope(scope), m_inventory(facts()), m_contents(snapshot().contents(scope.cluster)) {
  m_release = parse_release(setting("SLURM_VERSION"));
  const auto stored = parse_release(model::find_property(facts(), model::property::k_slurm_release).value_or(""));
  m_release = std::max(m_release, stored);
  for (const auto& [name, node] : m_inventory.nodes()) {
    const bool has_left = !node.presence.empty() && node.presence.back().to != k_max_time;
    if (const derive::Hardware* hardware = derive::hardware_at(node, k_max_time); hardware != nullptr && !has_left) {
      m_nodes.push_back({name, hardware});
    }
  }
  for (const model::Description& description : facts().all<model::Description>()) {
    if (description.subject == model::subject::k_configuration && description.name == model::subject::k_slurm) {
      m_configuration_seen = std::max(m_configuration_seen, description.last_seen.value_or(0));
    }
  }
}

std::vector<std::pair<std::string, const derive::Configuration*>> Examination::partitions() const {
  std::vector<std::pair<std::string, const derive::Configuration*>> found;
  for (const std::string& name : m_inventory.partition_names(k_max_time)) {
    if (const derive::Configuration* partition = m_inventory.partition(name, k_max_time)) {
      found.emplace_back(name, partition);
    }
  }
  return found;
}

std::vector<DescribedNode> Examination::nodes_in(std::string_view partition) const {
  std::vector<DescribedNode> found;
  for (const DescribedNode& node : m_nodes) {
    if (std::ranges::contains(node.hardware->partitions, partition)) {
      found.push_back(node);
    }
  }
  return found;
}

std::string Examination::setting(std::string_view key) const {
  return configuration() != nullptr ? lower(configuration()->keys.get(key).value_or("")) : "";
}

bool Examination::has_flag(std::string_view key, std::string_view flag) const {
  const std::string flags = setting(key);
  return std::ranges::contains(split(flags, ','), flag);
}

bool Examination::is_outdated_by(const store::Condition& jobs) const {
  return m_configuration_seen > 0 &&
         has_any(store::all_of({jobs, store::at_least(&model::Job::run_start, m_configuration_seen + 1)}));
}

store::JobFilter Examination::started(const store::Condition& jobs) {
  return {store::all_of({store::equals(&model::Job::started, 1), jobs})};
}

std::optional<Impact> Examination::impact(const store::Condition& jobs) const {
  if (m_contents.jobs == 0) {
    return std::nullopt;
  }
  store::JobFilter filter = m_scope.filter;
  filter.condition = store::all_of({filter.condition, started(jobs).condition});
  Impact impact;
  const std::array edges{m_scope.window.from, m_scope.window.to};
  snapshot().aggregate(m_scope.cluster, filter, {}, edges,
                       [&](const model::Job&, size_t, const model::UsageTotals& totals) {
                         impact.jobs += totals.present.all;
                         impact.seconds += totals.usage.seconds;
                         impact.cpu_seconds += totals.usage.cpu_seconds;
                       });
  impact.since = impact.jobs > 0 ? extreme(filter, &model::Job::run_start, false) : Int();
  return impact;
}

bool Examination::has_any(const store::Condition& jobs) const {
  return m_contents.jobs > 0 && snapshot().count(m_scope.cluster, started(jobs)) > 0;
}

std::vector<std::string> Examination::distinct(const store::Condition& jobs, Text model::Job::* field) const {
  std::vector<std::string> values;
  snapshot().aggregate(m_scope.cluster, started(jobs), {field}, k_all_time,
                       [&](const model::Job& group, size_t, const model::UsageTotals&) {
                         values.emplace_back((group.*field).value_or(""));
                       });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

Int Examination::extreme(const store::JobFilter& filter, Int model::Job::* field, bool is_greatest) const {
  const store::Snapshot::ClusterFilter cluster{&m_scope.cluster, filter};
  const store::SortKey order{field, is_greatest};
  Int found;
  snapshot().scan_sorted({&cluster, 1}, {.columns = {field}}, {&order, 1}, 1,
                         [&](const store::Cluster&, const model::Job& job, auto) {
                           found = job.*field;
                           return false;
                         });
  return found;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t k_most = 5;
  const size_t shown = names.size() > k_most ? k_most - 1 : names.size();
  std::string text;
  for (size_t index = 0; index < shown; ++index) {
    if (index > 0) {
      text += index + 1 == names.size() ? " and " : ", ";
    }
    text += names[index];
  }
  return shown < names.size() ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

std::string partition_line(const std::string& name, const derive::Configuration* partition, std::string_view key,
                           std::string_view value) {
  if (partition == nullptr || partition->source != model::DescriptionSource::file) {
    return fmt::format("# On the line of PartitionName={}, set {}", name, assignment(key, value));
  }
  model::KeyValues keys = partition->keys;
  keys.set(key, value);
  keys.erase("PartitionName");
  keys.erase("Nodes");
  std::string line =
      fmt::format("PartitionName={} {}", name, assignment("Nodes", partition->keys.get("Nodes").value_or("")));
  for (const auto& [other_key, other_value] : keys.entries()) {
    line += " " + assignment(other_key, other_value);
  }
  return line;
}

} // namespace tresor::doctor
