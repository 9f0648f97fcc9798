// Which jobs and steps a sacct call is about, by Slurm's rules.
#pragma once

#include "base/text.hpp"
#include "compat/sacct/session.hpp"

#include <unordered_map>
#include <unordered_set>

namespace tresor::compat::sacct {

// Applies the defaults that depend on -j and -s. Throws CallError.
void settle_window(Session& session);

// The reasons that this release knows.
std::span<const std::string_view> reasons_in(Release release);

// The records that have one of these SLUIDs, now or since their submission.
store::Condition sluid_condition(const std::vector<int64_t>& sluids);

// The selection on one cluster. The store applies `filter`, and the tests that it cannot make are the methods below.
class JobSelection {
public:
  // Throws CallError for an unknown user, group, QOS, reason or flag.
  JobSelection(Session& session, Source& source);

  const store::JobFilter& filter() const { return m_filter; }

  // What `accepts` and `ran_on_wanted_node` read.
  model::JobColumns columns() const;

  // The rest of the filter. Like the filter, it comes before duplicates are hidden.
  bool is_narrower_than_filter() const;
  bool accepts(const model::Job& job) const;

  // -N, which comes after duplicates are hidden, and applies to steps too.
  bool ran_on_wanted_node(const Text& node_list, const Int& start) const;

private:
  store::Condition state_condition();
  store::Condition id_condition();
  store::Condition user_condition();
  store::Condition group_condition();
  store::Condition qos_condition() const;
  void choose_nodes(std::string_view list);
  int64_t cpus_as_slurm_reads(const model::Job& job) const;

  Session& m_session;
  Source& m_source;
  store::JobFilter m_filter;
  std::optional<store::Condition> m_states_but_suspended; // If SUSPENDED is asked for.
  std::unordered_set<std::string> m_nodes;
  std::vector<Window> m_node_periods;
  mutable std::unordered_map<std::string, bool, TextHash, std::equal_to<>> m_known_node_lists;
};

} // namespace tresor::compat::sacct
