// Times as a site's SLURM_TIME_FORMAT, a script or a spreadsheet prints them.
#pragma once

#include "base/time.hpp"

#include <optional>
#include <string_view>

namespace tresor::sources {

// The last second of the year 9999. A later time is read as this one, and its record is then marked as suspect.
constexpr Instant k_latest_printable_time = 253'402'300'799;

// Accepts what parse_time() does, and other spellings that have one reading: the year first (2025/06/02-08:00:00,
// 20250602T080000) or the month by name (Mon Jun 2 08:00:00 2025, 2 Jun 2025 8:00 AM), each with an optional offset or
// zone (UTC, CEST). Gives nothing for 02/06/2025, for a time without a year, and for a zone such as CST or IST, which
// several places use.
std::optional<WrittenTime> parse_printed_time(std::string_view text);

} // namespace tresor::sources
