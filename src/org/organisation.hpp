// The tree of accounts, the attributes and the logins of a site, as they were at each moment.
//
//   const org::ClusterOrganisation& here = site.organisation->of(cluster);
//   if (const org::Attribute* owner = site.organisation->find_attribute("owner", org::k_node)) {
//     const Name& account = here.value(*owner, "gpu01", moment);
//   }
#pragma once

#include "model/renames.hpp"
#include "org/dated_tree.hpp"
#include "store/snapshot.hpp"

#include <memory>

namespace tresor::org {

// The organisation as it applies to one cluster. A subject is an account, a login, a single node and so on, according
// to the attribute's base key. Subjects match in any letter case. One thread uses it at a time.
class ClusterOrganisation {
public:
  // Without a cluster, it has only what administrators said about all clusters.
  ClusterOrganisation(const Records& records, const store::Snapshot* snapshot, const store::Cluster* cluster);

  // A cluster whose own associations are unknown borrows the parents on which the store's other clusters agree, since
  // the clusters of a site share their accounts.
  const DatedTree& tree() const;
  bool is_tree_borrowed() const;

  const model::Renames& renames() const { return m_renames; }

  // Covers all time. An account inherits from its nearest ancestor that has a value.
  const History<Name>& history(const Attribute& attribute, std::string_view subject) const;
  const Name& value(const Attribute& attribute, std::string_view subject, Instant moment) const {
    return *value_at(history(attribute, subject), moment);
  }

  // The same with its origin. Lowers `until` to the next moment at which that may change.
  const Held& held(const Attribute& attribute, std::string_view subject, Instant moment, Instant& until) const;

  // In order. Every moment at which any subject's value changes is among them.
  std::vector<Instant> changes(const Attribute& attribute) const;

  // What was said of each subject itself, by its name in lower case. Here the subjects are of the attribute's own key.
  using Timelines = std::map<std::string, Timeline, std::less<>>;
  const Timelines& timelines(const Attribute& attribute) const;
  const Timeline& timeline(const Attribute& attribute, std::string_view subject) const;

  // The subject of an assignment, under today's login if it is a user.
  std::string subject_today(const Assignment& assignment) const;

private:
  std::vector<const Assignment*> assignments_of(std::string_view attribute) const;

  const Records& m_records;
  const store::Snapshot* m_snapshot;
  const store::Cluster* m_cluster;
  model::Renames m_renames;
  std::set<std::string, std::less<>> m_logins_in_use; // Empty if there are no renames.

  // Made on first use. The keys are the names of attributes.
  mutable std::optional<DatedTree> m_tree;
  mutable bool m_is_tree_borrowed = false;
  mutable std::map<std::string, Timelines> m_timelines;
  mutable std::map<std::string, std::map<std::string, History<Name>, std::less<>>> m_histories;
};

class Organisation {
public:
  // Reads the journal on first use. Throws Error then if it is lost or damaged. The hidden attribute, and those of
  // its values, are left out as if they did not exist.
  explicit Organisation(const store::Snapshot& snapshot, std::string_view hidden_attribute = "")
      : m_snapshot(&snapshot), m_hidden_attribute(hidden_attribute) {}

  // `snapshot` is null for a store without jobs.
  Organisation(const store::Snapshot* snapshot, Records records)
      : m_snapshot(snapshot), m_records(std::move(records)) {}

  Organisation(const Organisation&) = delete;
  Organisation& operator=(const Organisation&) = delete;

  const Records& records() const;

  // Null if there is no such attribute, or if it belongs to another of k_keys.
  const Attribute* find_attribute(std::string_view name, std::string_view base_key) const;

  const ClusterOrganisation& of(const store::Cluster& cluster) const;

  // Each cluster's by its name, or only the named one's. A store without clusters has one, named "".
  std::map<std::string, const ClusterOrganisation*> of_clusters(std::string_view only = "") const;

private:
  const store::Snapshot* m_snapshot;
  std::string m_hidden_attribute;
  mutable std::optional<Records> m_records;
  mutable std::map<int64_t, ClusterOrganisation> m_clusters; // By id; 0 stands for none.
};

} // namespace tresor::org
