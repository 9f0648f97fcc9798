#include "derive/membership.hpp"

#include "slurm/hostlist.hpp"

#include <algorithm>

namespace tresor {
namespace {

using Members = std::map<std::string, Membership, std::less<>>;

std::vector<std::string> sorted_names(std::string_view list) {
  std::vector<std::string> names = slurm::expand_hostlist(list).value_or(std::vector<std::string>());
  std::ranges::sort(names);
  return names;
}

void add_presence(Members& members, const std::string& name, Window span, Instant absent_until) {
  Membership& member = members[name];
  if (member.presence.empty()) {
    member.known_absent_until = absent_until;
  }
  if (!member.presence.empty() && member.presence.back().to >= span.from) {
    member.presence.back().to = std::max(member.presence.back().to, span.to);
  } else if (span.from < span.to) {
    member.presence.push_back(span);
  }
}

void add_registrations(Members& members, std::span<const Event* const> registrations) {
  for (size_t index = 0; index < registrations.size(); ++index) {
    const Event& event = *registrations[index];
    const Instant next = index + 1 < registrations.size() ? *registrations[index + 1]->start : k_forever;
    const Instant end = event.end.value_or(0) != 0 ? std::min(*event.end, next) : next;
    for (const std::string& name : sorted_names(*event.cluster_nodes)) {
      add_presence(members, name, {*event.start, end}, index == 0 ? k_dawn : *event.start);
    }
  }
}

// Each roster's names are present until the next whole one. Those of the first whole one always were.
void add_rosters(Members& members, std::span<const Roster> rosters, Instant absent_until) {
  for (auto roster = rosters.begin(); roster != rosters.end(); ++roster) {
    const auto next = std::find_if(roster + 1, rosters.end(), [](const Roster& later) { return later.is_whole; });
    const Window span{absent_until == k_dawn ? k_dawn : roster->seen.from,
                      next != rosters.end() ? next->seen.from : k_forever};
    for (const std::string& name : roster->names) {
      add_presence(members, name, span, absent_until);
    }
    if (roster->is_whole) {
      // A file is often older than the date that it is given.
      absent_until = roster->witness == Witness::scontrol ? roster->seen.to : std::max<Instant>(absent_until, 0);
    }
  }
}

} // namespace

std::vector<Roster> read_rosters(std::span<const Description> descriptions) {
  std::vector<Roster> rosters;
  for (const Description& description : descriptions) {
    const KeyValues keys = KeyValues::parse(description.keys.value_or(""));
    rosters.push_back({{*description.since, *description.last_seen},
                       Witness{*description.witness},
                       sorted_names(keys.get("Names").value_or("")),
                       !keys.get("Partial")});
  }
  size_t whole_size = 0;
  for (size_t index = 0; index < rosters.size(); ++index) {
    Roster& roster = rosters[index];
    const bool is_lone = whole_size == 0 && roster.names.size() == 1 && index + 1 < rosters.size();
    if (roster.witness == Witness::scontrol && (is_lone || 2 * roster.names.size() < whole_size)) {
      roster.is_whole = is_lone && std::ranges::includes(rosters[index + 1].names, roster.names) &&
                        rosters[index + 1].names.size() <= 2;
    }
    whole_size = roster.is_whole ? roster.names.size() : whole_size;
  }
  return rosters;
}

Members find_membership(std::span<const Event> events, std::span<const Roster> rosters) {
  std::vector<const Event*> registrations;
  for (const Event& event : events) {
    if (event.node == "" && event.state.value_or(0) == 0 && !event.cluster_nodes.value_or("").empty()) {
      registrations.push_back(&event);
    }
  }
  Members members;
  if (registrations.empty()) {
    add_rosters(members, rosters, k_dawn);
    return members;
  }
  add_registrations(members, registrations);

  // The last registration may be older than the snapshots, which then tell of nodes that have joined since.
  const Instant last_start = *registrations.back()->start;
  std::vector<Roster> later;
  for (const Roster& roster : rosters) {
    if (roster.witness == Witness::scontrol && roster.seen.from > last_start) {
      later.push_back(roster);
    }
  }
  add_rosters(members, later, last_start);
  return members;
}

} // namespace tresor
