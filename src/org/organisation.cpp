#include "org/organisation.hpp"

#include "base/text.hpp"
#include "org/journal_lines.hpp"

#include <ranges>

namespace tresor::org {
namespace {

// Also removes the attributes of its values.
void remove_attribute(Records& records, std::string_view name) {
  std::vector<std::string> names;
  if (const Attribute* attribute = records.find_attribute(name)) {
    names.push_back(attribute->name);
  }
  while (!names.empty()) {
    const std::string removed = std::move(names.back());
    names.pop_back();
    std::erase_if(records.attributes, [&](const Attribute& attribute) { return attribute.name == removed; });
    std::erase_if(records.assignments, [&](const Assignment& one) { return one.attribute == removed; });
    for (const Attribute& attribute : records.attributes) {
      if (attribute.key == removed) {
        names.push_back(attribute.name);
      }
    }
  }
}

} // namespace

ClusterOrganisation::ClusterOrganisation(const Records& records, const store::Snapshot* snapshot,
                                         const store::Cluster* cluster)
    : m_records(records), m_snapshot(snapshot), m_cluster(cluster) {
  if (cluster == nullptr) {
    return;
  }
  m_renames = model::Renames(snapshot->facts(*cluster));
  if (!m_renames.all().empty()) {
    for (const model::Association& association : snapshot->facts(*cluster).all<model::Association>()) {
      m_logins_in_use.insert(association.user.value_or(""));
    }
  }
}

std::vector<const Assignment*> ClusterOrganisation::assignments_of(std::string_view attribute) const {
  std::vector<const Assignment*> found;
  for (const Assignment& assignment : m_records.assignments) {
    if (assignment.attribute == attribute &&
        (assignment.cluster.empty() || (m_cluster != nullptr && assignment.cluster == m_cluster->name))) {
      found.push_back(&assignment);
    }
  }
  return found;
}

const DatedTree& ClusterOrganisation::tree() const {
  if (m_tree) {
    return *m_tree;
  }
  DatedTree::Parents seen;
  if (m_cluster != nullptr) {
    seen = DatedTree::parents_seen(m_snapshot->facts(*m_cluster));
  }
  if (m_cluster != nullptr && seen.empty()) {
    std::vector<DatedTree::Parents> all;
    for (const store::Cluster& cluster : m_snapshot->clusters()) {
      all.push_back(DatedTree::parents_seen(m_snapshot->facts(cluster)));
    }
    seen = DatedTree::parents_in_common(all);
    m_is_tree_borrowed = !seen.empty();
  }
  return m_tree.emplace(std::move(seen), assignments_of(k_parent), m_records);
}

bool ClusterOrganisation::is_tree_borrowed() const {
  return tree().is_known() && m_is_tree_borrowed;
}

// A sheet may keep a person's old login long after the rename. It means another person only if one now has it.
std::string ClusterOrganisation::subject_today(const Assignment& assignment) const {
  if (assignment.key != k_user || m_renames.all().empty()) {
    return assignment.subject;
  }
  const Instant typed = m_records.authors.at(assignment.entry).time;
  const bool is_in_use = m_logins_in_use.contains(assignment.subject);
  return std::string(m_renames.login_today(assignment.subject, is_in_use ? typed : k_min_time, typed));
}

const ClusterOrganisation::Timelines& ClusterOrganisation::timelines(const Attribute& attribute) const {
  const auto [entry, is_new] = m_timelines.try_emplace(attribute.name);
  if (is_new) {
    for (const Assignment* assignment : assignments_of(attribute.name)) {
      entry->second[lower(subject_today(*assignment))].set(assignment->span,
                                                           {.value = assignment->value, .assignment = assignment});
    }
  }
  return entry->second;
}

const Timeline& ClusterOrganisation::timeline(const Attribute& attribute, std::string_view subject) const {
  static const Timeline k_empty;
  const bool is_tree = attribute.name == k_parent;
  const Timelines& all = is_tree ? tree().parents() : timelines(attribute);
  const auto found = all.find(is_tree ? std::string(subject) : lower(subject));
  return found == all.end() ? k_empty : found->second;
}

const Held& ClusterOrganisation::held(const Attribute& attribute, std::string_view subject, Instant moment,
                                      Instant& until) const {
  static const Held k_nothing;
  if (attribute.key == k_account) {
    for (const std::string& account : std::views::reverse(tree().path(subject, moment, until))) {
      if (const Held& own = timeline(attribute, account).at(moment, until); own.value) {
        return own;
      }
    }
    return k_nothing;
  }
  if (std::ranges::contains(k_keys, attribute.key)) {
    return timeline(attribute, subject).at(moment, until);
  }
  const Name& key = held(*m_records.find_attribute(attribute.key), subject, moment, until).value;
  return key ? timeline(attribute, *key).at(moment, until) : k_nothing;
}

const History<Name>& ClusterOrganisation::history(const Attribute& attribute, std::string_view subject) const {
  auto& histories = m_histories[attribute.name];
  if (const auto found = histories.find(subject); found != histories.end()) {
    return found->second;
  }
  const auto value_then = [&](Instant moment, Instant& until) { return held(attribute, subject, moment, until).value; };
  return histories.emplace(subject, trace_history<Name>(value_then)).first->second;
}

std::vector<Instant> ClusterOrganisation::changes(const Attribute& attribute) const {
  std::set<Instant> moments;
  for (const Timeline& own : std::views::values(timelines(attribute))) {
    moments.insert_range(change_times(own.values()));
  }
  if (attribute.key == k_account) {
    moments.insert_range(tree().changes());
  } else if (!std::ranges::contains(k_keys, attribute.key)) {
    moments.insert_range(changes(*m_records.find_attribute(attribute.key)));
  }
  return {moments.begin(), moments.end()};
}

const Records& Organisation::records() const {
  if (!m_records) {
    m_records = read_records(store::Journal(m_snapshot->directory()).entries());
    if (!m_hidden_attribute.empty()) {
      remove_attribute(*m_records, m_hidden_attribute);
    }
  }
  return *m_records;
}

const Attribute* Organisation::find_attribute(std::string_view name, std::string_view base_key) const {
  const Attribute* attribute = records().find_attribute(name);
  return attribute != nullptr && records().base_key(*attribute) == base_key ? attribute : nullptr;
}

const ClusterOrganisation& Organisation::of(const store::Cluster& cluster) const {
  return m_clusters.try_emplace(cluster.id, records(), m_snapshot, &cluster).first->second;
}

std::map<std::string, const ClusterOrganisation*> Organisation::of_clusters(std::string_view only) const {
  if (m_snapshot == nullptr || m_snapshot->clusters().empty()) {
    return {{"", &m_clusters.try_emplace(0, records(), nullptr, nullptr).first->second}};
  }
  std::map<std::string, const ClusterOrganisation*> all;
  for (const store::Cluster& cluster : m_snapshot->clusters()) {
    if (only.empty() || cluster.name == only) {
      all.emplace(cluster.name, &of(cluster));
    }
  }
  return all;
}

} // namespace tresor::org
