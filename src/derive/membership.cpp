#include "derive/membership.hpp"

#include "slurm/hostlist.hpp"

#include <algorithm>

namespace tresor::derive {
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

void add_registrations(Members& members, std::span<const model::Event* const> registrations) {
  for (size_t index = 0; index < registrations.size(); ++index) {
    const model::Event& event = *registrations[index];
    const Instant next = index + 1 < registrations.size() ? *registrations[index + 1]->start : k_max_time;
    const Instant end = event.end.value_or(0) != 0 ? std::min(*event.end, next) : next;
    for (const std::string& name : sorted_names(*event.cluster_nodes)) {
      add_presence(members, name, {*event.start, end}, index == 0 ? k_min_time : *event.start);
    }
  }
}

// Each list's names are present until the next complete one. Those of the first complete one always were.
void add_name_lists(Members& members, std::span<const NameList> name_lists, Instant absent_until) {
  for (auto name_list = name_lists.begin(); name_list != name_lists.end(); ++name_list) {
    const auto next =
        std::find_if(name_list + 1, name_lists.end(), [](const NameList& later) { return later.is_complete; });
    const Window span{absent_until == k_min_time ? k_min_time : name_list->seen.from,
                      next != name_lists.end() ? next->seen.from : k_max_time};
    for (const std::string& name : name_list->names) {
      add_presence(members, name, span, absent_until);
    }
    if (name_list->is_complete) {
      // A file is often older than the date that it is given.
      absent_until = name_list->source == model::DescriptionSource::scontrol ? name_list->seen.to
                                                                             : std::max<Instant>(absent_until, 0);
    }
  }
}

} // namespace

std::vector<NameList> read_name_lists(std::span<const model::Description> descriptions) {
  std::vector<NameList> name_lists;
  for (const model::Description& description : descriptions) {
    const model::KeyValues keys = model::KeyValues::parse(description.keys.value_or(""));
    name_lists.push_back({.seen = {*description.since, *description.last_seen},
                          .source = model::DescriptionSource{*description.source},
                          .names = sorted_names(keys.get("Names").value_or("")),
                          .is_complete = !keys.get("Partial")});
  }
  size_t complete_size = 0;
  for (size_t index = 0; index < name_lists.size(); ++index) {
    NameList& name_list = name_lists[index];
    const bool is_lone = complete_size == 0 && name_list.names.size() == 1 && index + 1 < name_lists.size();
    if (name_list.source == model::DescriptionSource::scontrol &&
        (is_lone || 2 * name_list.names.size() < complete_size)) {
      name_list.is_complete = is_lone && std::ranges::includes(name_lists[index + 1].names, name_list.names) &&
                              name_lists[index + 1].names.size() <= 2;
    }
    complete_size = name_list.is_complete ? name_list.names.size() : complete_size;
  }
  return name_lists;
}

Members find_membership(std::span<const model::Event> events, std::span<const NameList> name_lists) {
  std::vector<const model::Event*> registrations;
  for (const model::Event& event : events) {
    if (event.node == "" && event.state.value_or(0) == 0 && !event.cluster_nodes.value_or("").empty()) {
      registrations.push_back(&event);
    }
  }
  Members members;
  if (registrations.empty()) {
    add_name_lists(members, name_lists, k_min_time);
    return members;
  }
  add_registrations(members, registrations);

  // The last registration may be older than the snapshots, which then tell of nodes that have joined since.
  const Instant last_start = *registrations.back()->start;
  std::vector<NameList> later;
  for (const NameList& name_list : name_lists) {
    if (name_list.source == model::DescriptionSource::scontrol && name_list.seen.from > last_start) {
      later.push_back(name_list);
    }
  }
  add_name_lists(members, later, last_start);
  return members;
}

} // namespace tresor::derive
