#include "compat/slurm_time.hpp"

#include "base/text.hpp"

#include <array>
#include <ctime>

#include <chrono>
#include <fmt/format.h>

namespace tresor::compat {
namespace {

constexpr size_t k_longest_pattern = 31;

struct NamedNumber {
  std::string_view name;
  int64_t number;
};

constexpr auto k_named_hours =
    std::to_array<NamedNumber>({{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}});
constexpr auto k_units = std::to_array<NamedNumber>(
    {{"second", 1}, {"minute", k_minute}, {"hour", k_hour}, {"day", k_day}, {"week", 7 * k_day}});

// Each part of an argument overwrites the date, the time of day or both, which start as today's midnight.
class TimeArgument {
public:
  TimeArgument(std::string_view text, const Zone& zone, Instant present)
      : m_rest(text), m_zone(zone), m_present(present), m_today(to_calendar(zone.to_wall(present))),
        m_time{m_today.year, m_today.month, m_today.day} {}

  std::optional<Instant> parse(Instant previous) {
    while (!m_rest.empty()) {
      if (!read_part()) {
        return std::nullopt;
      }
    }
    const Zone::Readings readings = m_zone.readings(to_wall_time(m_time));
    return m_zone.offset_at(readings.later) == m_zone.offset_at(previous) ? readings.later : readings.earlier;
  }

private:
  bool skip(std::string_view word) {
    const bool found = starts_with_ignoring_case(m_rest, word);
    m_rest.remove_prefix(found ? word.size() : 0);
    return found;
  }

  void skip_spaces() {
    while (skip(" ") || skip("\t")) {
    }
  }

  size_t digits_ahead() const { return std::min(m_rest.find_first_not_of("0123456789"), m_rest.size()); }

  bool read_number(size_t fewest_digits, size_t most_digits, int highest, int& value) {
    const size_t digits = std::min(digits_ahead(), most_digits);
    value = static_cast<int>(parse_int(m_rest.substr(0, digits)).value_or(0));
    m_rest.remove_prefix(digits);
    return digits >= fewest_digits && value <= highest;
  }

  void set_date(int year, int month, int day) {
    m_time = {year, month, day, m_time.hour, m_time.minute, m_time.second};
  }

  bool read_part() {
    const bool is_tomorrow = skip("tomorrow");
    if (is_tomorrow || skip("today")) {
      set_date(m_today.year, m_today.month, m_today.day + (is_tomorrow ? 1 : 0));
      return true;
    }
    for (const auto& [name, hour] : k_named_hours) {
      if (skip(name)) {
        m_time = {m_time.year, m_time.month, m_time.day, static_cast<int>(hour)};
        return true;
      }
    }
    if (skip("now")) {
      return read_offset();
    }
    const size_t digits = digits_ahead();
    if (digits == 0) {
      return skip("T") || skip("-") || skip(" ") || skip("\t");
    }
    const std::string_view after = m_rest.substr(digits, 1);
    if (digits <= 2 && after == ":") {
      return read_clock();
    }
    // 0301-10:00 and 2025-03-01 differ in what follows the second number.
    return digits == 4 && after == "-" && m_rest.size() > 7 && m_rest[7] == '-' ? read_iso_date() : read_short_date();
  }

  bool read_offset() {
    skip_spaces();
    int sign = 0;
    if (skip("+")) {
      sign = 1;
    } else if (skip("-")) {
      sign = -1;
    }
    int64_t seconds = 0;
    if (sign != 0) {
      skip_spaces();
      int count = 0;
      if (!read_number(1, 9, INT32_MAX, count)) {
        return false;
      }
      skip_spaces();
      seconds = count;
      for (const auto& [name, length] : k_units) {
        if (skip(name)) {
          skip("s");
          seconds *= length;
          break;
        }
      }
    }
    m_time = to_calendar(m_zone.to_wall(std::clamp(m_present + sign * seconds, -k_max_time / 8, k_max_time / 8)));
    return sign != 0 || m_rest.empty();
  }

  bool read_clock() {
    m_time.second = 0;
    if (!read_number(1, 2, 23, m_time.hour) || !skip(":") || !read_number(2, 2, 59, m_time.minute) ||
        (skip(":") && !read_number(2, 2, 59, m_time.second))) {
      return false;
    }
    skip_spaces();
    const bool is_afternoon = skip("pm");
    if (is_afternoon || skip("am")) {
      if (m_time.hour > 12) {
        return false;
      }
      m_time.hour = m_time.hour % 12 + (is_afternoon ? 12 : 0);
    }
    return true;
  }

  bool read_iso_date() {
    return read_number(4, 4, 9999, m_time.year) && skip("-") && read_number(2, 2, 12, m_time.month) && skip("-") &&
           read_number(2, 2, 31, m_time.day) && m_time.month > 0 && m_time.day > 0;
  }

  bool read_short_date() {
    const auto skip_separator = [this] { return skip("/") || skip("."); };
    if (!read_number(1, 2, 12, m_time.month)) {
      return false;
    }
    skip_separator();
    if (!read_number(1, 2, 31, m_time.day) || m_time.month == 0 || m_time.day == 0) {
      return false;
    }
    skip_separator();
    m_time.year = m_today.year - (m_time.month > m_today.month ? 1 : 0);
    if (digits_ahead() == 0) {
      return true;
    }
    const bool has_year = read_number(2, 2, 99, m_time.year);
    m_time.year += 2000;
    return has_year;
  }

  std::string_view m_rest;
  const Zone& m_zone;
  Instant m_present;
  CalendarTime m_today;
  CalendarTime m_time;
};

int64_t day_number(const Zone& zone, Instant moment) {
  return static_cast<int64_t>(zone.to_wall(moment)) / k_day;
}

// Such as CEST.
std::string zone_abbreviation(const Zone& zone, Instant moment) {
  if (zone.name() == "UTC") {
    return "UTC";
  }
  return std::chrono::locate_zone(zone.name())->get_info(std::chrono::sys_seconds(std::chrono::seconds(moment))).abbrev;
}

// Fills in each %s of a strftime pattern. The C library would compute it in this process's zone, not in the caller's.
std::string with_epoch_seconds(std::string_view pattern, Instant moment) {
  std::string result;
  for (size_t start = pattern.find('%'); start != std::string_view::npos; start = pattern.find('%')) {
    const size_t letter = pattern.find_first_not_of("_-^#0123456789EO", start + 1);
    if (letter == std::string_view::npos) {
      break;
    }
    if (pattern[letter] == 's') {
      const std::string_view flags = pattern.substr(start + 1, letter - start - 1);
      const size_t width_start = std::min(flags.find_first_of("123456789"), flags.size());
      const uint64_t width =
          std::min<uint64_t>(parse_unsigned(flags.substr(width_start)).value_or(0), k_longest_pattern);
      result += pattern.substr(0, start);
      result += flags.substr(0, width_start).contains('0') ? fmt::format("{:0{}}", moment, width)
                                                           : fmt::format("{:{}}", moment, width);
    } else {
      result += pattern.substr(0, letter + 1);
    }
    pattern.remove_prefix(letter + 1);
  }
  return result.append(pattern);
}

} // namespace

std::optional<Instant> parse_slurm_time(std::string_view text, const Zone& zone, Instant present, Instant previous) {
  if (text.empty()) {
    return 0;
  }
  if (text.starts_with("uts")) {
    const auto seconds = parse_int(text.substr(3));
    return seconds >= 1'000'000 && seconds < k_max_time ? seconds : std::nullopt;
  }
  return TimeArgument(text, zone, present).parse(previous != 0 ? previous : present);
}

TimeFormat::TimeFormat(const access::Context& context, Instant present)
    : m_zone(context.local_zone()), m_present(present) {
  const std::string value = context.environment().get("SLURM_TIME_FORMAT").value_or("");
  if (value == "relative" || (value.contains('%') && value.size() <= k_longest_pattern)) {
    m_pattern = value;
  } else if (!value.empty() && value != "standard") {
    context.console().message(fmt::format("error: invalid SLURM_TIME_FORMAT = {}", in_quotes(value)));
  }
}

const char* TimeFormat::relative_pattern(Instant moment) const {
  const int64_t days = day_number(m_zone, moment) - day_number(m_zone, m_present);
  if (days == 0) {
    return "%H:%M:%S";
  }
  if (days == -1 || days == 1) {
    return days < 0 ? "Ystday %H:%M" : "Tomorr %H:%M";
  }
  if (days < -365 || days > 365) {
    return "%-d %b %Y";
  }
  return days < 0 || days > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

void TimeFormat::append_standard(std::string& text, Instant moment) const {
  const CalendarTime time = to_calendar(m_zone.to_wall(moment));
  const auto tens = [](int number) { return static_cast<char>('0' + number / 10 % 10); };
  const auto ones = [](int number) { return static_cast<char>('0' + number % 10); };
  const std::array digits{tens(time.year / 100),
                          ones(time.year / 100),
                          tens(time.year),
                          ones(time.year),
                          '-',
                          tens(time.month),
                          ones(time.month),
                          '-',
                          tens(time.day),
                          ones(time.day),
                          'T',
                          tens(time.hour),
                          ones(time.hour),
                          ':',
                          tens(time.minute),
                          ones(time.minute),
                          ':',
                          tens(time.second),
                          ones(time.second)};
  text.append(digits.data(), digits.size());
}

void TimeFormat::append_by_pattern(std::string& text, std::string_view pattern, Instant moment) const {
  const int64_t offset = m_zone.offset_at(moment);
  const std::time_t wall_seconds = moment + offset;
  std::tm parts{};
  ::gmtime_r(&wall_seconds, &parts);
  const std::string abbreviation = pattern.contains('Z') ? zone_abbreviation(m_zone, moment) : "";
  parts.tm_gmtoff = offset;
  parts.tm_zone = abbreviation.c_str();
  std::array<char, 256> buffer{};
  text.append(buffer.data(),
              std::strftime(buffer.data(), buffer.size(), with_epoch_seconds(pattern, moment).c_str(), &parts));
}

void TimeFormat::append(std::string& text, Instant moment) const {
  if (m_pattern.empty()) {
    append_standard(text, moment);
  } else {
    append_by_pattern(text, m_pattern == "relative" ? relative_pattern(moment) : m_pattern.c_str(), moment);
  }
}

std::string TimeFormat::operator()(Instant moment) const {
  std::string text;
  append(text, moment);
  return text;
}

} // namespace tresor::compat
