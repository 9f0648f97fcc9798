#include "base/calendar.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <array>

namespace tresor {
namespace {

constexpr std::array<std::string_view, 6> k_unit_names{"hour", "day", "week", "month", "quarter", "year"};

int days_since_monday(const CalendarTime& date) {
  const int64_t days = static_cast<int64_t>(to_wall_time({date.year, date.month, date.day})) / k_day;
  return static_cast<int>(((days + 3) % 7 + 7) % 7); // 1970 began on a Thursday.
}

Window months(int year, int first, int count, const Zone& zone) {
  return {zone.to_instant(CalendarTime{year, first}), zone.to_instant(CalendarTime{year, first + count})};
}

Window days(CalendarTime date, int shift, int count, const Zone& zone) {
  return {zone.to_instant(CalendarTime{date.year, date.month, date.day + shift}),
          zone.to_instant(CalendarTime{date.year, date.month, date.day + shift + count})};
}

std::string week_label(const CalendarTime& date) {
  const WallTime thursday = to_wall_time({date.year, date.month, date.day - days_since_monday(date) + 3});
  const int year = to_calendar(thursday).year;
  const int64_t into_year = static_cast<int64_t>(thursday) - static_cast<int64_t>(to_wall_time({year}));
  return fmt::format("{}-W{:02}", year, into_year / (7 * k_day) + 1);
}

std::optional<Window> relative_period(std::string_view text, const Zone& zone) {
  if (text == "today" || text == "yesterday") {
    text = text == "today" ? "this-day" : "last-day";
  }
  const auto [which, rest] = split_once(text, '-');
  if (const auto unit = parse_calendar_unit(rest); unit && (which == "this" || which == "last")) {
    const Window current = period_around(now(), *unit, zone);
    return which == "this" ? current : period_around(current.from - 1, *unit, zone);
  }
  const auto [number, unit] = split_once(rest, '-');
  const int64_t count = parse_int(number).value_or(0);
  if (which == "last" && unit == "days" && count > 0 && count <= 36500) {
    return days(to_calendar(zone.to_wall(now())), 1 - static_cast<int>(count), static_cast<int>(count), zone);
  }
  return std::nullopt;
}

std::optional<Window> labelled_period(std::string_view text, const Zone& zone) {
  const auto [year_text, rest] = split_once(text, '-');
  const auto year = static_cast<int>(year_text.size() == 4 ? parse_int(year_text).value_or(0) : 0);
  if (year < 1970) {
    return std::nullopt;
  }
  if (text == year_text) {
    return months(year, 1, 12, zone);
  }
  const bool has_letter = rest.starts_with('q') || rest.starts_with('w');
  const auto number = static_cast<int>(rest.size() <= 3 ? parse_int(rest.substr(has_letter ? 1 : 0)).value_or(0) : 0);
  if (rest.starts_with('q') && number >= 1 && number <= 4) {
    return months(year, number * 3 - 2, 3, zone);
  }
  if (rest.starts_with('w') && number >= 1) {
    const CalendarTime in_first_week{year, 1, 4};
    const Window week = days(in_first_week, (number - 1) * 7 - days_since_monday(in_first_week), 7, zone);
    return week_label(to_calendar(zone.to_wall(week.from))).starts_with(year_text) ? std::optional(week) : std::nullopt;
  }
  if (!has_letter && number >= 1 && number <= 12) {
    return months(year, number, 1, zone);
  }
  const auto date = text.contains(':') ? std::nullopt : parse_time(text);
  return date ? std::optional(days(to_calendar(date->wall), 0, 1, zone)) : std::nullopt;
}

} // namespace

std::optional<CalendarUnit> parse_calendar_unit(std::string_view name) {
  const auto* const found = std::ranges::find(k_unit_names, name);
  return found == k_unit_names.end() ? std::nullopt
                                     : std::optional(static_cast<CalendarUnit>(found - k_unit_names.begin()));
}

Window period_around(Instant moment, CalendarUnit unit, const Zone& zone) {
  const CalendarTime time = to_calendar(zone.to_wall(moment));
  switch (unit) {
  case CalendarUnit::hour: {
    const Instant start = moment - time.minute * k_minute - time.second;
    return {start, start + k_hour};
  }
  case CalendarUnit::day:
    return days(time, 0, 1, zone);
  case CalendarUnit::week:
    return days(time, -days_since_monday(time), 7, zone);
  case CalendarUnit::month:
    return months(time.year, time.month, 1, zone);
  case CalendarUnit::quarter:
    return months(time.year, (time.month - 1) / 3 * 3 + 1, 3, zone);
  case CalendarUnit::year:
    break;
  }
  return months(time.year, 1, 12, zone);
}

std::vector<Instant> period_edges(Window window, CalendarUnit unit, const Zone& zone) {
  std::vector<Instant> edges{window.from};
  do {
    if (edges.size() > k_most_periods) {
      throw CallError("the window holds more than {}; narrow it or use a longer unit",
                      counted(k_most_periods, k_unit_names.at(static_cast<size_t>(unit))));
    }
    // Always advances, even where a clock change repeats midnight.
    edges.push_back(std::min(std::max(period_around(edges.back(), unit, zone).to, edges.back() + 1), window.to));
  } while (edges.back() < window.to);
  return edges;
}

std::string period_label(Instant moment, CalendarUnit unit, const Zone& zone) {
  const CalendarTime time = to_calendar(zone.to_wall(moment));
  switch (unit) {
  case CalendarUnit::hour:
    return zone.iso(period_around(moment, unit, zone).from);
  case CalendarUnit::day:
    return zone.date(moment);
  case CalendarUnit::week:
    return week_label(time);
  case CalendarUnit::month:
    return fmt::format("{}-{:02}", time.year, time.month);
  case CalendarUnit::quarter:
    return fmt::format("{}-Q{}", time.year, (time.month + 2) / 3);
  case CalendarUnit::year:
    break;
  }
  return fmt::format("{}", time.year);
}

Instant parse_moment(std::string_view text, const Zone& zone) {
  const std::string word = lower(trim(text));
  if (word == "now") {
    return now();
  }
  if (word == "today" || word == "yesterday") {
    return parse_period(word, zone).from;
  }
  const auto written = parse_time(word);
  if (!written) {
    throw CallError("{} is not a date or time; write it as 2025-03-09 or 2025-03-09T08:00:00", in_quotes(text));
  }
  return zone.to_instant(*written);
}

Window parse_period(std::string_view text, const Zone& zone) {
  const std::string word = lower(trim(text));
  const auto period = relative_period(word, zone).or_else([&] { return labelled_period(word, zone); });
  if (!period) {
    throw CallError("{} is not a period; write it as 2025-03-09, 2025-W10, 2025-03, 2025-Q1, 2025, yesterday, "
                    "this-month, last-month or last-30-days",
                    in_quotes(text));
  }
  return *period;
}

} // namespace tresor
