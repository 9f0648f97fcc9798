#include "usage/grouping.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace tresor {
namespace {

[[noreturn]] void refuse_unknown(const std::string& name, const std::vector<Dimension>& known) {
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), [](const Dimension& d) { return std::string_view(d.name); });
  names.insert(names.end(), {"hour", "day", "week", "month", "quarter", "year"});
  throw CallError("cannot group by {}.{} The choices are {}.", in_quotes(name), suggestion(name, names),
                  fmt::join(names, ", "));
}

} // namespace

Grouping::Grouping(const Site& site, const std::vector<std::string>& names) : m_site(site) {
  const std::vector<Dimension> known = dimensions(site.settings);
  for (const std::string& typed : names) {
    const std::string name = lower(typed);
    const auto unit = parse_calendar_unit(name);
    const auto found = std::ranges::find_if(
        known, [&](const Dimension& d) { return lower(d.name) == name || lower(d.column.key) == name; });
    if (!unit && found == known.end()) {
      refuse_unknown(typed, known);
    }
    Dimension dimension = unit ? Dimension{name, {name, upper(name.substr(0, 1)) + name.substr(1)}} : *found;
    if (std::ranges::contains(m_dimensions, dimension.name, &Dimension::name)) {
      throw CallError("--by names {} twice", in_quotes(typed));
    }
    // Every unit that holds whole days nests in the others, except the week.
    if (unit && m_unit && std::min(*unit, *m_unit) == CalendarUnit::week) {
      throw CallError("weeks cross the ends of months and years, so --by cannot take both");
    }
    m_unit = unit && (!m_unit || *unit < *m_unit) ? unit : m_unit;
    m_dimensions.push_back(std::move(dimension));
  }
}

std::vector<Column> Grouping::columns() const {
  std::vector<Column> columns(m_dimensions.size());
  std::ranges::transform(m_dimensions, columns.begin(), &Dimension::column);
  return columns;
}

Grouping::Keys Grouping::keys(const Cluster& cluster) const {
  Keys keys;
  keys.m_zone = m_unit ? &cluster.zone() : nullptr;
  for (const Dimension& dimension : m_dimensions) {
    keys.m_classifiers.push_back(dimension.classifier ? dimension.classifier(m_site, cluster) : Classifier());
    keys.m_units.push_back(parse_calendar_unit(dimension.name));
    keys.m_columns.append_range(keys.m_classifiers.back().columns);
  }
  return keys;
}

bool Grouping::Keys::splits_jobs() const {
  return std::ranges::any_of(m_classifiers, [](const Classifier& classifier) { return bool(classifier.split); });
}

Value Grouping::Keys::value(size_t place, const Job& job, std::optional<Instant> moment) const {
  if (!m_units[place]) {
    return m_classifiers[place].value(job);
  }
  return moment ? Value(period_label(*moment, *m_units[place], *m_zone)) : Value();
}

Row Grouping::Keys::key(const Job& job, std::optional<Instant> moment) const {
  Row key;
  key.reserve(m_classifiers.size());
  for (size_t place = 0; place < m_classifiers.size(); ++place) {
    key.push_back(value(place, job, moment));
  }
  return key;
}

std::vector<std::pair<Row, Allocation>> Grouping::Keys::parts(const Job& job, const Allocation& whole,
                                                              std::optional<Instant> moment) const {
  std::vector<std::pair<Row, Allocation>> parts{{{}, whole}};
  for (size_t place = 0; place < m_classifiers.size(); ++place) {
    std::vector<std::pair<Row, Allocation>> finer;
    for (auto& [key, allocation] : parts) {
      const auto& split = m_classifiers[place].split;
      for (Part& part : split ? split(job, allocation) : std::vector<Part>{{value(place, job, moment), allocation}}) {
        finer.emplace_back(key, part.allocation).first.push_back(std::move(part.value));
      }
    }
    parts = std::move(finer);
  }
  return parts;
}

bool Grouping::Keys::precedes(const Row& left, const Row& right) const {
  for (size_t place = 0; place < m_classifiers.size(); ++place) {
    const Value& one = left[place];
    const Value& other = right[place];
    if (one == other) {
      continue;
    }
    if (one == Value() || other == Value()) {
      return other == Value();
    }
    if (m_units[place] == CalendarUnit::hour) { // A repeated hour sorts the wrong way as text.
      const auto instant = [&](const Value& hour) {
        return m_zone->to_instant(*parse_time(std::get<std::string>(hour)));
      };
      return std::pair(instant(one), one) < std::pair(instant(other), other);
    }
    const auto& rank = m_classifiers[place].rank;
    return rank && rank(one) != rank(other) ? rank(one) < rank(other) : one < other;
  }
  return false;
}

} // namespace tresor
