#include "compat/sreport/request.hpp"

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/slurm_time.hpp"
#include "usage/slurm_rules/tres_set.hpp"

#include <array>

namespace tresor::compat::sreport {
namespace {

constexpr auto k_common_keywords = std::to_array<Keyword>({
    {"All_Clusters", 1, Key::all_clusters, true},
    {"Clusters", 1, Key::clusters},
    {"End", 1, Key::end},
    {"Format", 1, Key::format},
    {"Start", 1, Key::start},
});

// The start of the hour that the clock shows so many seconds later.
Instant whole_hour(Instant moment, int64_t later, const Zone& zone) {
  const int64_t wall = std::to_underlying(zone.to_wall(moment)) + later;
  const Zone::Readings readings = zone.readings(WallTime{wall - (wall % k_hour)});
  return readings.later <= moment ? readings.later : readings.earlier;
}

} // namespace

Request::Request(Session& session, std::span<const std::string> words, std::span<const Keyword> keywords, Key bare)
    : m_session(session) {
  std::vector<Keyword> known(k_common_keywords.begin(), k_common_keywords.end());
  known.append_range(keywords);
  for (const std::string& word : words) {
    const bool is_bare = !word.contains('=');
    const auto [name, value] = split_once(word, '=');
    const auto match = std::ranges::find_if(known, [&](const Keyword& keyword) {
      return keyword.is_switch == is_bare && abbreviates(name, keyword.name, keyword.shortest);
    });
    if (match != known.end()) {
      m_values[match->key].emplace_back(value);
    } else if (is_bare) {
      m_values[bare].push_back(word);
    } else {
      session.complain(fmt::format(" Unknown condition: {}\nUse keyword set to modify value", word));
    }
  }
  choose_window();
  choose_clusters();
  choose_tres();
  if (session.unit.has_percent) {
    refuse_nodes("percent format reports");
  }
}

std::optional<std::string> Request::value(Key key) const {
  return has(key) ? std::optional(m_values.at(key).back()) : std::nullopt;
}

std::vector<std::string> Request::list(Key key) const {
  std::vector<std::string> entries;
  if (has(key)) {
    for (const std::string& text : m_values.at(key)) {
      append_list(entries, text);
    }
  }
  return entries;
}

void Request::choose_window() {
  const Zone& zone = m_session.context.local_zone();
  const Instant present = now();
  const auto given = [&](Key key) -> Instant {
    const std::string text = value(key).value_or("");
    const std::optional<Instant> moment = parse_slurm_time(text, zone, present);
    if (!moment) {
      m_session.context.console().message(fmt::format("Invalid time specification: {}", text));
    }
    return moment.value_or(0);
  };
  constexpr int64_t k_to_nearest = (30 * k_minute) + 30; // Slurm rounds the seconds first.
  const bool widens = m_session.release >= Release{25, 5};
  const Instant today = period_around(present, CalendarUnit::day, zone).from;
  const Instant start = given(Key::start);
  const Instant end = given(Key::end);
  m_window.from = start == 0 ? period_around(today - 1, CalendarUnit::day, zone).from
                             : whole_hour(start, widens ? 0 : k_to_nearest, zone);
  m_window.to = end == 0 ? today : whole_hour(std::min(end, present), widens ? k_hour - 1 : k_to_nearest, zone);
  m_window.to = std::max(m_window.to, m_window.from + k_hour);
}

void Request::choose_clusters() {
  std::vector<std::string> names = list(Key::clusters);
  names.append_range(m_session.clusters);
  const bool takes_all = names.empty() && (m_session.all_clusters || has(Key::all_clusters));
  if (names.empty() && !takes_all) {
    names.push_back(local_cluster(m_session.site, m_session.context.environment()).name);
  }
  for (const store::Cluster& cluster : m_session.site.snapshot.clusters()) {
    if (std::erase_if(names, [&](const auto& name) { return equals_ignoring_case(name, cluster.name); }) > 0 ||
        takes_all) {
      m_clusters.push_back(&cluster);
    }
  }
  for (const std::string& name : names) {
    m_session.note(fmt::format("the store has no cluster {}", in_quotes(name)));
  }
}

void Request::choose_tres() {
  if (!m_session.tres_option) {
    m_tres = {"cpu"};
    return;
  }
  std::vector<std::string> tracked;
  for (const store::Cluster& cluster : m_session.site.snapshot.clusters()) {
    for (std::string& name : usage::slurm_rules::tracked_tres(m_session.site.snapshot.facts(cluster))) {
      if (!std::ranges::contains(tracked, name)) {
        tracked.push_back(std::move(name));
      }
    }
  }
  for (const std::string_view asked : split(*m_session.tres_option, ',')) {
    for (const std::string& name : tracked) {
      if ((equals_ignoring_case(asked, name) || equals_ignoring_case(asked, "ALL")) &&
          !std::ranges::contains(m_tres, name)) {
        m_tres.push_back(name);
      }
    }
  }
  if (m_tres.empty()) {
    throw Error("fatal: No valid TRES given");
  }
}

void Request::refuse_nodes(std::string_view where) const {
  const std::string option = lower(m_session.tres_option.value_or(""));
  if (std::ranges::contains(split(option, ','), "node")) {
    throw Error("fatal: TRES node usage is no longer reported in {}.  Please use TRES CPU instead.", where);
  }
}

} // namespace tresor::compat::sreport
