// Times as Slurm's commands read and print them, as of 20.02 to 26.05.
#pragma once

#include "access/context.hpp"
#include "base/time.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace tresor::compat {

// Accepts, in any order and combination, HH:MM[:SS][AM|PM], MMDD[YY], MM/DD[/YY], MM.DD[.YY], YYYY-MM-DD, today,
// tomorrow, midnight, elevenses, noon, fika, teatime and now[{+|-}COUNT[seconds|minutes|hours|days|weeks]]; or utsN.
// A date without a year is in this month or one of the eleven before it. An empty text gives 0, Slurm's "not given".
// In the hour that a clock change repeats, Slurm keeps the offset of the argument before, or else of the present.
std::optional<Instant> parse_slurm_time(std::string_view text, const Zone& zone, Instant present, Instant previous = 0);

// Prints times as SLURM_TIME_FORMAT asks: standard, relative or a strftime pattern.
class TimeFormat {
public:
  // Complains on the console about a value that Slurm would not accept, and then uses the standard form.
  TimeFormat(const access::Context& context, Instant present);

  void append(std::string& text, Instant moment) const;
  std::string operator()(Instant moment) const;

private:
  void append_standard(std::string& text, Instant moment) const;
  void append_by_pattern(std::string& text, std::string_view pattern, Instant moment) const;
  const char* relative_pattern(Instant moment) const;

  const Zone& m_zone;
  Instant m_present;
  std::string m_pattern; // Empty for the standard form.
};

} // namespace tresor::compat
