#include "usage/hardware/node_time.hpp"

#include <algorithm>

namespace tresor {

Ledger::Ledger(const Fleet& fleet, std::vector<NodeTrait> traits, const NodeSelection& selection,
               std::span<const Instant> edges)
    : m_fleet(fleet), m_traits(std::move(traits)), m_selection(selection), m_edges(edges) {
  const auto uses = [&](NodeTrait trait) { return std::ranges::contains(m_traits, trait) || selection.uses(trait); };
  m_needs_names = uses(NodeTrait::node) || (uses(NodeTrait::node_class) && fleet.classes_depend_on_names());
}

const std::vector<Ledger::Group*>& Ledger::groups_of(std::string_view node, const Hardware& hardware) {
  node = m_needs_names ? node : "";
  auto& by_name = m_groups_of_nodes[&hardware];
  if (const auto known = by_name.find(node); known != by_name.end()) {
    return known->second;
  }
  std::vector<Row> keys(m_selection.matches(m_fleet, node, &hardware) ? 1 : 0);
  for (const NodeTrait trait : m_traits) {
    std::vector<Row> longer;
    for (const Value& value : m_selection.accepted_values(m_fleet, trait, node, hardware)) {
      for (const Row& key : keys) {
        longer.emplace_back(key).push_back(value);
      }
    }
    keys = std::move(longer);
  }
  std::vector<Group*>& groups = by_name[std::string(node)];
  for (const Row& key : keys) {
    Group& group = m_groups[key];
    if (group.series.empty()) {
      group.series.assign(k_measures, Series(m_edges));
    }
    groups.push_back(&group);
  }
  return groups;
}

void Ledger::add_span(Measure measure, std::string_view node, const Hardware& hardware, Window span, const Usage& rate,
                      const JobCounts& unknown) {
  for (Group* group : groups_of(node, hardware)) {
    group->series[static_cast<size_t>(measure)].add_run(span, rate, unknown);
  }
}

void Ledger::add_gap(Measure measure, std::string_view node, const Hardware& hardware, Window gap, const Usage& rate) {
  for (Group* group : groups_of(node, hardware)) {
    group->series[static_cast<size_t>(measure)].add_gap(gap, rate);
  }
}

void Ledger::add_sum(Measure measure, std::string_view node, const Hardware& hardware, size_t period,
                     const Usage& usage, const JobCounts& unknown) {
  for (Group* group : groups_of(node, hardware)) {
    Tally& sum = group->sums[{period, measure}];
    sum.usage.add(usage);
    sum.present.add(unknown);
  }
}

void Ledger::each(const std::function<void(const Row& key, size_t period, const Tallies& tallies)>& on_cell) const {
  for (const auto& [key, group] : m_groups) {
    std::map<size_t, Tallies> periods;
    for (const auto& [place, sum] : group.sums) {
      periods[place.first].at(static_cast<size_t>(place.second)) = sum;
    }
    for (size_t measure = 0; measure < k_measures; ++measure) {
      group.series[measure].sweep([&](size_t period, const Tally& tally) {
        periods[period].at(measure).usage.add(tally.usage);
        periods[period].at(measure).present.add(tally.present);
      });
    }
    for (const auto& [period, tallies] : periods) {
      on_cell(key, period, tallies);
    }
  }
}

} // namespace tresor
