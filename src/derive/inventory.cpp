#include "derive/inventory.hpp"

#include "base/text.hpp"
#include "derive/membership.hpp"
#include "slurm/hostlist.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

namespace tresor::derive {
namespace {

using Descriptions = std::vector<model::Description>;
using DescriptionHistories = std::map<std::string, Descriptions, std::less<>>;

bool is_snapshot(const model::Description& description) {
  return description.source == std::to_underlying(model::DescriptionSource::scontrol);
}

// Orders the descriptions from files and from scontrol by time. scontrol shows what is in force, so a file that is
// dated within the span of a snapshot is dropped.
void interleave(Descriptions& descriptions) {
  std::ranges::sort(descriptions, {}, [](const model::Description& description) {
    return std::pair(*description.since, !is_snapshot(description));
  });
  Descriptions kept;
  Instant observed_until = k_min_time;
  for (model::Description& description : descriptions) {
    if (is_snapshot(description)) {
      observed_until = *description.last_seen;
    } else if (*description.since <= observed_until) {
      continue;
    }
    kept.push_back(std::move(description));
  }
  descriptions = std::move(kept);
}

std::map<std::string, DescriptionHistories, std::less<>> read_descriptions(const model::Facts& facts) {
  std::map<std::string, DescriptionHistories, std::less<>> subjects;
  for (model::Description& description : facts.all<model::Description>()) {
    subjects[*description.subject][*description.name].push_back(std::move(description));
  }
  for (auto& [subject, names] : subjects) {
    for (auto& [name, descriptions] : names) {
      interleave(descriptions);
    }
  }
  return subjects;
}

std::vector<Dated<Configuration>> history_of(const Descriptions& descriptions) {
  std::vector<Dated<Configuration>> history;
  for (const model::Description& description : descriptions) {
    history.push_back({history.empty() ? k_min_time : *description.since,
                       {model::KeyValues::parse(*description.keys), model::DescriptionSource{*description.source}}});
  }
  return history;
}

std::vector<std::string> list_of(const Text& text) {
  const std::vector<std::string_view> parts = split(text.value_or(""), ',');
  return {parts.begin(), parts.end()};
}

std::vector<GpuType> gpu_types_of(const Text& text) {
  std::vector<GpuType> types;
  for (const std::string_view entry : split(text.value_or(""), ',')) {
    const size_t colon = entry.rfind(':');
    types.push_back({std::string(entry.substr(0, colon)), parse_int(entry.substr(colon + 1)).value_or(0)});
  }
  return types;
}

int64_t total_of(const std::vector<GpuType>& types) {
  int64_t total = 0;
  for (const GpuType& type : types) {
    total += type.count;
  }
  return total;
}

// slurm.conf decides how many GPUs a node has. Where it names no type, gres.conf may.
void add_gpu_types(model::KeyValues& node, const std::string& name, const DescriptionHistories& gres) {
  const Text declared = node.get("Gpus");
  if (!declared || !declared->starts_with(':')) {
    return;
  }
  for (const std::string_view owner : {std::string_view(name), model::subject::k_every_node}) {
    if (const auto found = gres.find(owner); found != gres.end()) {
      for (const auto& description : std::views::reverse(found->second)) {
        const model::KeyValues keys = model::KeyValues::parse(*description.keys);
        if (total_of(gpu_types_of(keys.get("Gpus"))) == total_of(gpu_types_of(declared))) {
          node.set("Gpus", keys.get("Gpus").value_or(""));
          return;
        }
      }
    }
  }
}

bool has_same_features(const model::KeyValues& left, const model::KeyValues& right) {
  return std::ranges::is_permutation(list_of(left.get("Features")), list_of(right.get("Features")));
}

// A file lists what a node can be and not its mode, which therefore comes from the nearest snapshot.
void inherit_modes(std::vector<Dated<model::KeyValues>>& versions) {
  const auto inherit = [](model::KeyValues& node, const model::KeyValues& other) {
    if (!node.get("ActiveFeatures") && other.get("ActiveFeatures") && has_same_features(node, other)) {
      node.set("ActiveFeatures", *other.get("ActiveFeatures"));
    }
  };
  for (size_t index = 1; index < versions.size(); ++index) {
    inherit(versions[index].value, versions[index - 1].value);
  }
  for (size_t index = versions.size(); index > 1; --index) {
    inherit(versions[index - 2].value, versions[index - 1].value);
  }
}

// A logged change of mode holds until the next change or description.
std::vector<Dated<model::KeyValues>> with_mode_changes(const std::vector<Dated<model::KeyValues>>& versions,
                                                       std::span<const model::FeatureChange* const> changes) {
  std::vector<Dated<model::KeyValues>> all = versions;
  for (const model::FeatureChange* change : changes) {
    if (const model::KeyValues* before = value_at(versions, *change->moment)) {
      all.push_back({*change->moment, *before});
      all.back().value.set("ActiveFeatures", change->active.value_or(""));
    }
  }
  std::ranges::stable_sort(all, {}, &Dated<model::KeyValues>::since);
  return all;
}

template <typename Value, typename Describe>
void mix_history(uint64_t& hash, std::string_view name, const std::vector<Dated<Value>>& history, Window window,
                 const Describe& describe) {
  for (size_t index = 0; index < history.size() && history[index].since <= window.to; ++index) {
    if (index + 1 == history.size() || history[index + 1].since > window.from) {
      const Instant since = history[index].since > window.from ? history[index].since : 0;
      hash = stable_hash(fmt::format("{} {} {}\n", name, since, describe(history[index].value)), hash);
    }
  }
}

} // namespace

Inventory::Inventory(const model::Facts& facts) {
  auto subjects = read_descriptions(facts);
  const auto of = [&](std::string_view subject) -> DescriptionHistories& { return subjects[std::string(subject)]; };
  const auto descriptions = [&](std::string_view subject, std::string_view name) -> Descriptions& {
    return of(subject)[std::string(name)];
  };

  m_configuration = history_of(descriptions(model::subject::k_configuration, model::subject::k_slurm));
  m_accounting_configuration = history_of(descriptions(model::subject::k_configuration, model::subject::k_slurmdbd));
  for (const auto& [name, partition_descriptions] : of(model::subject::k_partition)) {
    m_partitions.emplace(name, history_of(partition_descriptions));
  }
  for (NameList& name_list : read_name_lists(descriptions(model::subject::k_name_list, model::subject::k_partition))) {
    if (!name_list.is_complete && !m_partition_names.empty()) {
      std::set<std::string> names(m_partition_names.back().value.begin(), m_partition_names.back().value.end());
      names.insert(name_list.names.begin(), name_list.names.end());
      name_list.names.assign(names.begin(), names.end());
    }
    m_partition_names.push_back(
        {m_partition_names.empty() ? k_min_time : name_list.seen.from, std::move(name_list.names)});
  }

  const std::vector<model::FeatureChange> changes = facts.all<model::FeatureChange>();
  std::map<std::string, std::vector<const model::FeatureChange*>> changes_by_node;
  for (const model::FeatureChange& change : changes) {
    for (const std::string& name : slurm::expand_hostlist(*change.node_list).value_or(std::vector<std::string>())) {
      changes_by_node[name].push_back(&change);
    }
  }

  auto members = find_membership(facts.all<model::Event>(),
                                 read_name_lists(descriptions(model::subject::k_name_list, model::subject::k_node)));
  for (auto& [name, member] : members) {
    m_nodes[name].presence = std::move(member.presence);
  }
  for (const auto& [name, node_descriptions] : of(model::subject::k_node)) {
    std::vector<Dated<model::KeyValues>> versions;
    for (const model::Description& description : node_descriptions) {
      const Instant since =
          versions.empty() ? std::min(members[name].known_absent_until, *description.since) : *description.since;
      versions.push_back({since, model::KeyValues::parse(*description.keys)});
      add_gpu_types(versions.back().value, name, of(model::subject::k_gres));
    }
    inherit_modes(versions);
    std::vector<Dated<const Hardware*>>& history = m_nodes[name].hardware;
    for (const auto& [since, keys] : with_mode_changes(versions, changes_by_node[name])) {
      const Hardware* hardware = intern(keys);
      if (history.empty() || history.back().value != hardware) {
        history.push_back({since, hardware});
      }
    }
  }
}

const Hardware* Inventory::intern(const model::KeyValues& keys) {
  model::KeyValues whole = keys;
  whole.set("ActiveFeatures", keys.get("ActiveFeatures").value_or(keys.get("Features").value_or("")));
  constexpr uint64_t k_id_mask = (uint64_t{1} << 48) - 1;
  const std::string id = fmt::format("{:012x}", stable_hash(whole.text()) & k_id_mask);
  if (const Hardware* known = kind(id)) {
    return known;
  }
  Hardware& hardware = m_kinds.emplace_back();
  hardware.id = id;
  hardware.cpus = whole.number("CPUs").value_or(1);
  hardware.threads_per_core = whole.number("ThreadsPerCore").value_or(1);
  hardware.mem_mib = whole.number("RealMemory").value_or(1);
  hardware.mem_reserved_mib = whole.number("MemSpecLimit").value_or(0);
  hardware.gpu_types = gpu_types_of(whole.get("Gpus"));
  hardware.gpus = total_of(hardware.gpu_types);
  hardware.features = list_of(whole.get("Features"));
  hardware.active_features = list_of(whole.get("ActiveFeatures"));
  hardware.partitions = list_of(whole.get("Partitions"));
  m_kinds_by_id.emplace(id, &hardware);
  return &hardware;
}

const Hardware* Inventory::node(std::string_view name, Instant moment) const {
  const auto found = m_nodes.find(name);
  return found != m_nodes.end() ? hardware_at(found->second, moment) : nullptr;
}

const Hardware* Inventory::next_mode(std::string_view name, Instant moment) const {
  const Hardware* hardware = node(name, moment);
  if (hardware == nullptr || !hardware->has_modes()) {
    return hardware;
  }
  const std::vector<Dated<const Hardware*>>& history = m_nodes.find(name)->second.hardware;
  const auto next = std::ranges::upper_bound(history, moment, {}, &Dated<const Hardware*>::since);
  return next != history.end() ? next->value : hardware;
}

std::vector<const Hardware*> Inventory::nodes_of(std::string_view node_list, Instant moment) const {
  if (const Hardware* only = node(node_list, moment)) {
    return {only};
  }
  std::vector<const Hardware*> found;
  for (const std::string& name : slurm::expand_hostlist(node_list).value_or(std::vector<std::string>())) {
    found.push_back(node(name, moment));
  }
  return found;
}

const Hardware* Inventory::kind(std::string_view id) const {
  const auto found = m_kinds_by_id.find(id);
  return found != m_kinds_by_id.end() ? found->second : nullptr;
}

const Configuration* Inventory::configuration(Instant moment) const {
  return value_at(m_configuration, moment);
}

const Configuration* Inventory::accounting_configuration(Instant moment) const {
  return value_at(m_accounting_configuration, moment);
}

const Configuration* Inventory::partition(std::string_view name, Instant moment) const {
  const auto found = m_partitions.find(name);
  return found != m_partitions.end() ? value_at(found->second, moment) : nullptr;
}

std::vector<std::string> Inventory::partition_names(Instant moment) const {
  const std::vector<std::string>* names = value_at(m_partition_names, moment);
  return names != nullptr ? *names : std::vector<std::string>();
}

uint64_t Inventory::fingerprint(Window window) const {
  if (m_fingerprints.empty()) {
    const auto add_changes = [&](const auto& history) {
      for (const auto& dated : history) {
        m_changes.push_back(dated.since);
      }
    };
    add_changes(m_configuration);
    for (const auto& [name, history] : m_partitions) {
      add_changes(history);
    }
    for (const auto& [name, history] : m_nodes) {
      add_changes(history.hardware);
    }
    std::ranges::sort(m_changes);
  }
  const auto changes_by = [&](Instant moment) {
    return std::ranges::upper_bound(m_changes, moment) - m_changes.begin();
  };
  const std::pair key(changes_by(window.from), changes_by(window.to));
  const auto known = m_fingerprints.find(key);
  return known != m_fingerprints.end() ? known->second : m_fingerprints[key] = compute_fingerprint(window);
}

uint64_t Inventory::compute_fingerprint(Window window) const {
  const auto text_of = [](const Configuration& configuration) { return configuration.keys.text(); };
  uint64_t hash = stable_hash("inventory");
  mix_history(hash, "", m_configuration, window, text_of);
  for (const auto& [name, history] : m_partitions) {
    mix_history(hash, name, history, window, text_of);
  }
  for (const auto& [name, history] : m_nodes) {
    mix_history(hash, name, history.hardware, window, [](const Hardware* hardware) { return hardware->id; });
    if (const Hardware* next = next_mode(name, window.to)) {
      hash = stable_hash(next->id, hash);
    }
  }
  return hash;
}

} // namespace tresor::derive
