#include "compat/sacct/values.hpp"

#include "base/text.hpp"

#include <array>
#include <charconv>

namespace tresor::compat::sacct {
namespace {

constexpr std::string_view k_suffixes = " KMGTP?";

void append_pair(std::string& out, int64_t number, char after) {
  const std::array text{static_cast<char>('0' + number / 10), static_cast<char>('0' + number % 10), after};
  out.append(text.data(), after != 0 ? 3 : 2);
}

void append_scaled(std::string& out, double value, int unit, Units units, double base, bool only_if_round) {
  if (value < 1) {
    out += '0';
    return;
  }
  if (units.forced != 0) {
    for (; unit > units.forced; --unit) {
      value *= base;
    }
    for (; unit < units.forced; ++unit) {
      value /= base;
    }
  } else if (units.converts) {
    for (; value >= base && (!only_if_round || static_cast<uint64_t>(value) % 512 == 0); ++unit) {
      value /= base;
    }
  }
  const auto whole = static_cast<int64_t>(std::min(value, 9e18));
  if (static_cast<double>(whole) == value) {
    append_number(out, whole);
  } else {
    std::array<char, 64> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, 2).ptr);
  }
  if (unit != k_plain) {
    out += k_suffixes[std::min(static_cast<size_t>(unit), k_suffixes.size() - 1)];
  }
}

// Calls `append_count` for each entry's value, and leaves out those without one.
template <typename AppendCount>
void append_tres(std::string& out, std::string_view list, AppendCount append_count) {
  const size_t start = out.size();
  for (const char *place = list.begin(), *end = list.end(); place < end;) {
    const char* equals = std::find(place, end, '=');
    int64_t count = 0;
    const char* after = equals == end ? end : std::from_chars(equals + 1, end, count).ptr;
    if (count >= 0 && equals != end) {
      if (out.size() != start) {
        out += ',';
      }
      out.append(place, equals + 1);
      append_count(std::string_view(place, equals), count);
    }
    place = after + (after == end ? 0 : 1);
  }
}

} // namespace

void append_number(std::string& out, int64_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void append_duration(std::string& out, int64_t seconds) {
  if (seconds < 0) {
    out += "INVALID";
    return;
  }
  if (seconds >= k_day) {
    append_number(out, seconds / k_day);
    out += '-';
  }
  append_pair(out, seconds / k_hour % 24, ':');
  append_pair(out, seconds / k_minute % 60, ':');
  append_pair(out, seconds % 60, 0);
}

void append_cpu_time(std::string& out, CpuTime time) {
  const int64_t seconds = time.seconds + time.microseconds / 1'000'000;
  const int64_t milliseconds = time.microseconds / 1000 % 1000;
  if (seconds < 0 || seconds >= k_hour || milliseconds <= 0) {
    append_duration(out, seconds);
    return;
  }
  append_pair(out, seconds / k_minute, ':');
  append_pair(out, seconds % 60, '.');
  append_pair(out, milliseconds / 10, static_cast<char>('0' + milliseconds % 10));
}

void append_size(std::string& out, double value, int unit, Units units) {
  append_scaled(out, value, unit, units, 1024, true);
}

void append_metric(std::string& out, double value, int unit, Units units) {
  append_scaled(out, value, unit, units, 1000, false);
}

void append_disk_bytes(std::string& out, int64_t bytes, Units units) {
  const double mib = static_cast<double>(bytes) / (1024 * 1024);
  if (bytes == 0 || mib > 1) {
    append_size(out, mib, k_mega, units);
  } else {
    fmt::format_to(std::back_inserter(out), "{:.2f}M", mib);
  }
}

void append_allocation(std::string& out, std::string_view tres, Units units) {
  append_tres(out, tres, [&](std::string_view name, int64_t count) {
    if (name == "mem" || name.starts_with("bb/") || name == "gres/gpumem") {
      append_size(out, static_cast<double>(count), k_mega, units);
    } else {
      append_number(out, count);
    }
  });
}

void append_measurements(std::string& out, std::string_view tres, Units units) {
  append_tres(out, tres, [&](std::string_view name, int64_t count) {
    if (name == "cpu") {
      append_duration(out, count / 1000);
    } else {
      append_size(out, static_cast<double>(count), k_plain, units);
    }
  });
}

void append_exit_status(std::string& out, int64_t status, bool folds_high_codes) {
  const int64_t signal = status & 0x7f;
  const bool is_signal = signal != 0 && signal != 0x7f;
  append_number(out, signal != 0 ? 0 : status >> 8 & (folds_high_codes ? 0x7f : 0xff));
  out += ':';
  append_number(out, is_signal ? signal : 0);
}

void append_flags(std::string& out, int64_t flags, Release release) {
  constexpr std::array k_schedulers{"SchedNotSet", "SchedSubmit", "SchedMain", "SchedBackfill"};
  const auto scheduler = static_cast<size_t>(std::countr_zero(static_cast<uint64_t>(flags)));
  if (scheduler < k_schedulers.size()) {
    out += k_schedulers.at(scheduler);
  }
  if ((flags & 16) != 0) {
    out.append(scheduler < k_schedulers.size() ? "," : "");
    out += release < Release{23, 11} ? "StartRecieved" : "StartReceived";
  }
}

void append_sluid(std::string& out, int64_t bits) {
  constexpr std::string_view k_crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
  out += 's';
  for (int shift = 60; shift >= 0; shift -= 5) {
    out += k_crockford[static_cast<uint64_t>(bits) >> shift & 31];
  }
}

Text tres_value(std::string_view list, std::string_view name) {
  for (size_t place = list.find(name); place != std::string_view::npos; place = list.find(name, place + 1)) {
    const size_t after = place + name.size();
    if ((place == 0 || list[place - 1] == ',') && after < list.size() && list[after] == '=') {
      return list.substr(after + 1, list.find(',', after) - after - 1);
    }
  }
  return std::nullopt;
}

Int count_in(const Text& list, std::string_view name) {
  const Text value = tres_value(list.value_or(""), name);
  return value ? parse_int(*value) : std::nullopt;
}

} // namespace tresor::compat::sacct
