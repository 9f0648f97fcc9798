#include "sources/printed_time.hpp"

#include "base/text.hpp"

#include <array>
#include <ctime>

#include <fmt/format.h>

namespace tresor::sources {
namespace {

constexpr auto k_date_patterns =
    std::to_array<const char*>({"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%d %b %Y", "%d-%b-%Y", "%d/%b/%Y",
                                "%b %d, %Y", "%b %d %Y", "%Y%m%d"});
constexpr auto k_clock_patterns =
    std::to_array<const char*>({"%I:%M:%S %p", "%H:%M:%S", "%I:%M %p", "%H:%M", "%H%M%S"});

// CST, IST and AST are absent, since each names several zones.
constexpr auto k_zone_offsets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"UTC", "Z"},    {"GMT", "Z"},    {"WET", "Z"},      {"WEST", "+01"},   {"CET", "+01"},  {"CEST", "+02"},
    {"EET", "+02"},  {"EEST", "+03"}, {"EST", "-05"},    {"EDT", "-04"},    {"MST", "-07"},  {"MDT", "-06"},
    {"PDT", "-07"},  {"PST", "-08"},  {"HKT", "+08"},    {"AWST", "+08"},   {"JST", "+09"},  {"KST", "+09"},
    {"AEST", "+10"}, {"AEDT", "+11"}, {"NZST", "+12"},   {"NZDT", "+13"},   {"BST", "+01"},  {"SAST", "+02"},
    {"MSK", "+03"},  {"SGT", "+08"},  {"CDT", "-05"},    {"AKST", "-09"},   {"AKDT", "-08"}, {"HST", "-10"},
    {"ADT", "-03"},  {"IDT", "+03"},  {"ACST", "+0930"}, {"ACDT", "+1030"}, {"PKT", "+05"},  {"WIB", "+07"},
});

// Reads the start of `text`, which must end with a null byte, into `time`. Changes neither if it does not match.
bool take_pattern(std::string_view& text, const char* pattern, std::tm& time) {
  std::tm read = time;
  const char* end = strptime(text.data(), pattern, &read); // NOLINT(bugprone-suspicious-stringview-data-usage)
  constexpr int k_year_1000 = 1000 - 1900;                 // %Y also takes the 02 of 02/06/25.
  if (end == nullptr || read.tm_year < k_year_1000) {
    return false;
  }
  time = read;
  text = end;
  return true;
}

void skip_any_of(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// What follows the clock, as parse_time() takes it.
std::string_view offset_of(std::string_view zone) {
  skip_any_of(zone, " .");
  const auto* named = std::ranges::find(k_zone_offsets, upper(zone), [](const auto& entry) { return entry.first; });
  return named != k_zone_offsets.end() ? named->second : zone;
}

// The whole time in the standard spelling, or "".
std::string respell(std::string_view text) {
  std::tm time{};
  const auto take = [&](const char* pattern) { return take_pattern(text, pattern, time); };
  take("%a");
  skip_any_of(text, ", ");
  if (take("%b %d %H:%M:%S")) {
    // As date(1) prints it: the year comes last, after the zone.
    const size_t last_word = text.rfind(' ');
    const auto year = parse_int(text.substr(last_word + 1));
    if (last_word == std::string_view::npos || year < 1000 || year > 9999) {
      return "";
    }
    time.tm_year = static_cast<int>(*year) - 1900;
    text = text.substr(0, last_word);
  } else {
    if (std::ranges::none_of(k_date_patterns, take)) {
      return "";
    }
    skip_any_of(text, "Tt-_@:, ");
    if (std::ranges::none_of(k_clock_patterns, take)) {
      return "";
    }
    if (text.size() > 1 && (text[0] == '.' || text[0] == ',') && text[1] >= '0' && text[1] <= '9') {
      text.remove_prefix(1);
      skip_any_of(text, "0123456789");
    }
  }
  const std::string_view offset = offset_of(text);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{}", time.tm_year + 1900, time.tm_mon + 1, time.tm_mday,
                     time.tm_hour, time.tm_min, time.tm_sec, offset.empty() ? "" : " ", offset);
}

} // namespace

std::optional<WrittenTime> parse_printed_time(std::string_view text) {
  constexpr size_t k_shortest = std::string_view("2025/6/2-8:00").size();
  constexpr size_t k_longest = 64;
  if (const auto standard = parse_time(text)) {
    return standard;
  }
  // Digits alone are a count of seconds or milliseconds.
  if (text.size() < k_shortest || text.size() > k_longest || text.find_first_of(":T") == std::string_view::npos ||
      text.contains('\0')) {
    return std::nullopt;
  }
  return parse_time(respell(std::string(text)));
}

} // namespace tresor::sources
