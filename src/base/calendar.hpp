#pragma once

#include "base/time.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tresor {

// Weeks are ISO weeks, which start on Monday.
enum class CalendarUnit { hour, day, week, month, quarter, year };

// More than a century of hours.
constexpr size_t k_most_periods = 1'000'000;

std::optional<CalendarUnit> parse_calendar_unit(std::string_view name);

// The hour, day and so on that holds the moment.
Window period_around(Instant moment, CalendarUnit unit, const Zone& zone);

// The window's ends and every boundary between them. Throws CallError past k_most_periods.
std::vector<Instant> period_edges(Window window, CalendarUnit unit, const Zone& zone);

// 2025-03-09T08:00:00+01:00, 2025-03-09, 2025-W10, 2025-03, 2025-Q1 or 2025.
std::string period_label(Instant moment, CalendarUnit unit, const Zone& zone);

// A date, a time, now, today or yesterday. Throws CallError.
Instant parse_moment(std::string_view text, const Zone& zone);

// Any label from a day up, today, yesterday, this-UNIT, last-UNIT, or last-N-days. Throws CallError.
Window parse_period(std::string_view text, const Zone& zone);

} // namespace tresor
