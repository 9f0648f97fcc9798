#include "base/time.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

// A relocated libstdc++ would otherwise use the frozen zone database built into it.
namespace __gnu_cxx { // NOLINT(bugprone-reserved-identifier)
const char* zoneinfo_dir_override() {
  return "/usr/share/zoneinfo";
}
} // namespace __gnu_cxx

namespace tresor {
namespace {

namespace chrono = std::chrono;

constexpr Instant k_year_2100 = 4102444800;

class TimeScanner {
public:
  explicit TimeScanner(std::string_view text) : m_rest(text) {}

  bool at_end() const { return m_rest.empty(); }

  bool skip(std::string_view choices) {
    const bool found = !m_rest.empty() && std::ranges::any_of(choices, [&](char c) { return c == m_rest.front(); });
    m_rest.remove_prefix(found ? 1 : 0);
    return found;
  }

  bool number(size_t fewest_digits, size_t most_digits, int& value) {
    size_t digits = 0;
    for (value = 0; digits < most_digits && digits < m_rest.size() && m_rest[digits] >= '0' && m_rest[digits] <= '9';) {
      value = value * 10 + (m_rest[digits++] - '0');
    }
    m_rest.remove_prefix(digits);
    return digits >= fewest_digits;
  }

private:
  std::string_view m_rest;
};

bool scan_clock(TimeScanner& scanner, CalendarTime& time) {
  if (!scanner.number(1, 2, time.hour) || !scanner.skip(":") || !scanner.number(2, 2, time.minute)) {
    return false;
  }
  int fraction = 0;
  if (scanner.skip(":") &&
      (!scanner.number(2, 2, time.second) || (scanner.skip(".") && !scanner.number(1, 9, fraction)))) {
    return false;
  }
  return time.hour < 24 && time.minute < 60 && time.second < 60;
}

std::optional<int64_t> scan_offset(TimeScanner& scanner) {
  scanner.skip(" ");
  if (scanner.skip("Zz")) {
    return 0;
  }
  const bool is_east = scanner.skip("+");
  const bool is_west = !is_east && scanner.skip("-");
  const int sign = is_west ? -1 : 1;
  int hours = 0;
  int minutes = 0;
  if ((!is_east && !is_west) || !scanner.number(2, 2, hours)) {
    return std::nullopt;
  }
  scanner.skip(":");
  if ((!scanner.at_end() && !scanner.number(2, 2, minutes)) || hours > 14 || minutes > 59) {
    return std::nullopt;
  }
  return sign * (hours * k_hour + minutes * k_minute);
}

// An import reads several such times for each job, and the scanner takes four times as long.
bool read_as_sacct_prints(std::string_view text, CalendarTime& time) {
  constexpr std::string_view k_form = "0000-00-00T00:00:00";
  if (text.size() != k_form.size()) {
    return false;
  }
  bool fits = true;
#pragma GCC unroll 19
  for (size_t place = 0; place < k_form.size(); ++place) {
    fits &= static_cast<uint8_t>(text[place] - k_form[place]) <= (k_form[place] == '0' ? 9 : 0);
  }
  const auto two_digits = [&](size_t place) { return (10 * (text[place] - '0')) + text[place + 1] - '0'; };
  time = {(100 * two_digits(0)) + two_digits(2),
          two_digits(5),
          two_digits(8),
          two_digits(11),
          two_digits(14),
          two_digits(17)};
  return fits && (chrono::year(time.year) / time.month / time.day).ok() && time.hour < 24 && time.minute < 60 &&
         time.second < 60;
}

void put_two_digits(std::string& text, size_t place, int64_t number) {
  text[place] = static_cast<char>('0' + number / 10 % 10);
  text[place + 1] = static_cast<char>('0' + number % 10);
}

} // namespace

WallTime to_wall_time(const CalendarTime& time) {
  const chrono::year_month month = chrono::year(time.year) / chrono::January + chrono::months(time.month - 1);
  const int64_t days = chrono::sys_days(month / 1).time_since_epoch().count() + time.day - 1;
  return WallTime{days * k_day + time.hour * k_hour + time.minute * k_minute + time.second};
}

CalendarTime to_calendar(WallTime time) {
  const chrono::sys_seconds moment{chrono::seconds(static_cast<int64_t>(time))};
  const auto midnight = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(midnight);
  const auto seconds = static_cast<int>((moment - midnight).count());
  return {static_cast<int>(date.year()),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day())),
          seconds / 3600,
          seconds / 60 % 60,
          seconds % 60};
}

[[gnu::flatten]] std::optional<WrittenTime> parse_time(std::string_view text) {
  if (CalendarTime time; read_as_sacct_prints(text, time)) {
    return WrittenTime{to_wall_time(time)};
  }
  TimeScanner scanner(text);
  CalendarTime time;
  if (!scanner.number(4, 4, time.year) || !scanner.skip("-/") || !scanner.number(1, 2, time.month) ||
      !scanner.skip("-/") || !scanner.number(1, 2, time.day) ||
      !(chrono::year(time.year) / time.month / time.day).ok()) {
    return std::nullopt;
  }
  if (!scanner.at_end() && (!scanner.skip("Tt ") || !scan_clock(scanner, time))) {
    return std::nullopt;
  }
  WrittenTime written{to_wall_time(time)};
  if (!scanner.at_end()) {
    written.offset_seconds = scan_offset(scanner);
    if (!written.offset_seconds || !scanner.at_end()) {
      return std::nullopt;
    }
  }
  return written;
}

Zone::Zone(std::string_view name) : m_name(name), m_eras{{k_min_time, 0}} {
  if (name == "UTC") {
    return; // Spares reading the zone database.
  }
  const chrono::time_zone* zone = nullptr;
  try {
    zone = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    std::vector<std::string_view> names;
    for (const chrono::time_zone& known : chrono::get_tzdb().zones) {
      names.push_back(known.name());
    }
    throw CallError("unknown time zone {}; give a name such as Europe/Berlin or UTC.{}", in_quotes(name),
                    suggestion(name, names));
  }
  m_eras.clear();
  for (Instant moment = 0; moment < k_year_2100;) {
    const chrono::sys_info info = zone->get_info(chrono::sys_seconds(chrono::seconds(moment)));
    m_eras.push_back({m_eras.empty() ? k_min_time : moment, info.offset.count()});
    moment = info.end.time_since_epoch().count();
  }
}

const Zone& Zone::named(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<Zone>, std::less<>> zones;
  const std::scoped_lock lock(mutex);
  auto found = zones.find(name);
  if (found == zones.end()) {
    found = zones.emplace(name, std::unique_ptr<Zone>(new Zone(name))).first;
  }
  return *found->second;
}

const Zone& Zone::local() {
  const char* variable = std::getenv("TZ");
  return from_tz_variable(variable != nullptr ? std::optional<std::string_view>(variable) : std::nullopt);
}

const Zone& Zone::from_tz_variable(std::optional<std::string_view> value) {
  std::string_view name = value.value_or("/etc/localtime");
  name.remove_prefix(name.starts_with(':') ? 1 : 0);
  if (name == "/etc/localtime") {
    return named(chrono::current_zone()->name());
  }
  constexpr std::string_view k_folder = "/zoneinfo/";
  name.remove_prefix(name.contains(k_folder) ? name.find(k_folder) + k_folder.size() : 0);
  return named(name.empty() || name == "UTC0" ? "UTC" : name);
}

size_t Zone::era_at(Instant moment) const {
  const auto next = std::ranges::upper_bound(m_eras.begin() + 1, m_eras.end(), moment, {}, &OffsetSpan::start);
  return static_cast<size_t>(next - m_eras.begin()) - 1;
}

int64_t Zone::offset_at(Instant moment) const {
  return m_eras[era_at(moment)].offset;
}

Zone::Readings Zone::readings(WallTime time) const {
  const auto wall = static_cast<int64_t>(time);
  const size_t era = era_at(wall - k_day);
  const Instant before = wall - m_eras[era].offset;
  if (era + 1 == m_eras.size()) {
    return {before, before};
  }
  const OffsetSpan& next = m_eras[era + 1];
  const Instant after = wall - next.offset;
  if (before < next.start) {
    return {before, after >= next.start ? after : before};
  }
  return after >= next.start ? Readings{after, after} : Readings{before, before, true};
}

Instant Zone::to_instant(const WrittenTime& time) const {
  return time.offset_seconds ? static_cast<int64_t>(time.wall) - *time.offset_seconds : readings(time.wall).earlier;
}

std::string Zone::local_iso(Instant moment) const {
  const CalendarTime time = to_calendar(to_wall(moment));
  std::string text = "0000-00-00T00:00:00";
  put_two_digits(text, 0, time.year / 100);
  put_two_digits(text, 2, time.year);
  put_two_digits(text, 5, time.month);
  put_two_digits(text, 8, time.day);
  put_two_digits(text, 11, time.hour);
  put_two_digits(text, 14, time.minute);
  put_two_digits(text, 17, time.second);
  return text;
}

std::string Zone::iso(Instant moment) const {
  const int64_t offset = offset_at(moment);
  std::string text = local_iso(moment) + (offset < 0 ? "-00:00" : "+00:00");
  put_two_digits(text, 20, std::abs(offset) / k_hour);
  put_two_digits(text, 23, std::abs(offset) / k_minute % 60);
  return text;
}

std::string Zone::date(Instant moment) const {
  return local_iso(moment).substr(0, 10);
}

Instant now() {
  const char* frozen = std::getenv("TRESOR_NOW");
  if (frozen == nullptr || *frozen == '\0') {
    return chrono::floor<chrono::seconds>(chrono::system_clock::now()).time_since_epoch().count();
  }
  const auto written = parse_time(frozen);
  if (!written) {
    throw CallError("TRESOR_NOW is {}; it must be a time such as 2025-03-09T08:00:00", in_quotes(frozen));
  }
  return Zone::local().to_instant(*written);
}

std::string format_duration(int64_t seconds) {
  if (seconds < 0) {
    return "-" + format_duration(-seconds);
  }
  std::string clock = "00:00:00";
  put_two_digits(clock, 0, seconds % k_day / k_hour);
  put_two_digits(clock, 3, seconds / k_minute % 60);
  put_two_digits(clock, 6, seconds % 60);
  return seconds < k_day ? clock : fmt::format("{}-{}", seconds / k_day, clock);
}

std::string rough_duration(int64_t seconds) {
  if (seconds < 2 * k_minute) {
    return counted(seconds, "second");
  }
  if (seconds < 2 * k_hour) {
    return counted(seconds / k_minute, "minute");
  }
  return seconds < 2 * k_day ? counted(seconds / k_hour, "hour") : counted(seconds / k_day, "day");
}

} // namespace tresor
