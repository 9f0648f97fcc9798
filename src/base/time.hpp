#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tresor {

// Seconds since 1970 in UTC.
using Instant = int64_t;

// What a wall clock shows, as the seconds since 1970 that it would be if the clock were in UTC.
enum class WallTime : int64_t {};

constexpr int64_t k_minute = 60;
constexpr int64_t k_hour = 3600;
constexpr int64_t k_day = 86400;

// Before and after every time that is stored, and far from overflow.
constexpr Instant k_min_time = -(int64_t{1} << 40);
constexpr Instant k_max_time = int64_t{1} << 40;

// From `from` up to but not including `to`.
struct Window {
  Instant from = k_min_time;
  Instant to = k_max_time;

  bool is_everything() const { return from == k_min_time && to == k_max_time; }
  bool contains(Instant moment) const { return from <= moment && moment < to; }
  int64_t seconds() const { return std::max<int64_t>(to - from, 0); }
  Window clipped_to(Window other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
  auto operator<=>(const Window&) const = default;
};

struct CalendarTime {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
};

// A month or day past its end carries over: month 13 is January of the next year.
WallTime to_wall_time(const CalendarTime& time);
CalendarTime to_calendar(WallTime time);

// A time as written: with its distance from UTC if it names one.
struct WrittenTime {
  WallTime wall{};
  std::optional<int64_t> offset_seconds;
};

// Accepts 2025-03-09 or 2025/3/9, then optionally T or a space with 8:00 or 08:00:00, a fraction (dropped), and Z,
// +01:00 or +0100. Gives nothing for other text and for dates that do not exist.
std::optional<WrittenTime> parse_time(std::string_view text);

// The rules of one time zone. Zones live as long as the program and may be used from any thread.
class Zone {
public:
  // An IANA name such as Europe/Berlin. Throws CallError for an unknown one.
  static const Zone& named(std::string_view name);

  // The zone in TZ, else the system's.
  static const Zone& local();

  // The same for a given value of TZ, or for none.
  static const Zone& from_tz_variable(std::optional<std::string_view> value);

  // The two are equal except in the hour that a clock change repeats. A skipped time is read as if the clock had
  // not changed yet.
  struct Readings {
    Instant earlier = 0;
    Instant later = 0;
    bool skipped = false;
  };

  const std::string& name() const { return m_name; }
  int64_t offset_at(Instant moment) const;
  WallTime to_wall(Instant moment) const { return WallTime{moment + offset_at(moment)}; }
  Readings readings(WallTime time) const;

  // The earlier reading, unless the time names its offset.
  Instant to_instant(const WrittenTime& time) const;
  Instant to_instant(const CalendarTime& time) const { return readings(to_wall_time(time)).earlier; }

  std::string iso(Instant moment) const;       // 2025-03-09T08:00:00+01:00
  std::string local_iso(Instant moment) const; // 2025-03-09T08:00:00
  std::string date(Instant moment) const;      // 2025-03-09

private:
  struct OffsetSpan {
    Instant start;
    int64_t offset;
  };

  explicit Zone(std::string_view name);
  size_t era_at(Instant moment) const;

  std::string m_name;
  std::vector<OffsetSpan> m_eras;
};

// The clock, or TRESOR_NOW read in the local zone.
Instant now();

// 01:02:03 or 4-01:02:03.
std::string format_duration(int64_t seconds);

// A length of time in its largest unit: "40 seconds", "3 days".
std::string rough_duration(int64_t seconds);

} // namespace tresor
