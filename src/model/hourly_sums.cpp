#include "model/hourly_sums.hpp"

#include "base/text.hpp"

#include <algorithm>

#include <fmt/compile.h>

// The text has each series' name on a line, and then a line "HOUR RATE NOT_YET" for each hour with a change.

namespace tresor::model {
namespace {

// Wraps around, so a total that fits is right even if a part of it did not.
void add_product(int64_t& total, int64_t left, int64_t right) {
  total =
      static_cast<int64_t>(static_cast<uint64_t>(total) + (static_cast<uint64_t>(left) * static_cast<uint64_t>(right)));
}

} // namespace

size_t HourlySums::add_series(std::string name) {
  m_names.push_back(std::move(name));
  return m_names.size() - 1;
}

void HourlySums::add(Window span, std::span<const Count> counts) {
  if (span.from < span.to) {
    change_rates(span.from, counts, 1);
    if (span.to != k_max_time) {
      change_rates(span.to, counts, -1);
    }
  }
}

void HourlySums::change_rates(Instant moment, std::span<const Count> counts, int64_t sign) {
  const int64_t hour = m_grid.number(moment);
  std::vector<RateChange>& changes = m_changes[hour];
  for (const auto [series, count] : counts) {
    if (series >= changes.size()) {
      changes.resize(series + 1);
    }
    add_product(changes[series].rate, count, sign);
    add_product(changes[series].not_yet, count, sign * (moment - m_grid.start(hour)));
  }
}

std::string HourlySums::text() const {
  std::vector<int64_t> hours;
  hours.reserve(m_changes.size());
  for (const auto& [hour, changes] : m_changes) {
    hours.push_back(hour);
  }
  std::ranges::sort(hours);
  std::vector<std::string> lines(m_names.size());
  for (const int64_t hour : hours) {
    for (size_t series = 0; const auto [rate, not_yet] : m_changes.at(hour)) {
      if (rate != 0 || not_yet != 0) {
        lines[series] += fmt::format(FMT_COMPILE("{} {} {}\n"), hour, rate, not_yet);
      }
      ++series;
    }
  }
  std::string text;
  for (size_t series = 0; series < lines.size(); ++series) {
    text += lines[series].empty() ? "" : m_names[series] + '\n' + lines[series];
  }
  return text;
}

void HourlyTotals::add(std::string_view text) {
  const int64_t first = HourGrid(m_window.from).number(m_window.from);
  const int64_t hours = m_window.seconds() / k_hour;
  std::vector<RateChange>* changes = nullptr;
  while (!text.empty() && hours > 0) {
    std::string_view line = take_until(text, '\n');
    if (changes == nullptr || line.front() > '9') {
      changes = &m_changes.try_emplace(std::string(line), static_cast<size_t>(hours)).first->second;
    } else if (const int64_t index = parse_int(take_until(line, ' ')).value() - first; index < hours) {
      RateChange& change = (*changes)[static_cast<size_t>(std::max<int64_t>(index, 0))];
      add_product(change.rate, parse_int(take_until(line, ' ')).value(), 1);
      add_product(change.not_yet, parse_int(line).value(), index < 0 ? 0 : 1);
    }
  }
}

std::vector<HourlyTotals::Hour> HourlyTotals::series(std::string_view name) const {
  std::vector<Hour> hours(static_cast<size_t>(m_window.seconds() / k_hour));
  const auto found = m_changes.find(name);
  int64_t rate = 0;
  for (size_t index = 0; found != m_changes.end() && index < hours.size(); ++index) {
    add_product(rate, found->second[index].rate, 1);
    add_product(hours[index].sum, rate, k_hour);
    add_product(hours[index].sum, found->second[index].not_yet, -1);
    hours[index].count_at_end = rate;
  }
  return hours;
}

} // namespace tresor::model
