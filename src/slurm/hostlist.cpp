#include "slurm/hostlist.hpp"

#include "base/text.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::slurm {
namespace {

constexpr size_t k_longest_name = 255;
constexpr size_t k_most_host_digits = 18;

struct Range {
  uint64_t low;
  uint64_t high;
  size_t width;
};

// Text, and the bracket group after it if there is one.
struct Part {
  std::string_view text;
  std::vector<Range> ranges;
};

// Adds the ranges of one bracket group and returns how many numbers they hold; 0 if it is malformed.
uint64_t parse_group(std::string_view group, std::vector<Range>& ranges) {
  uint64_t numbers = 0;
  for (const std::string_view range : split(group, ',')) {
    const auto [first, last] = split_once(range, '-');
    const auto low = parse_unsigned(first);
    const auto high = range.contains('-') ? parse_unsigned(last) : low;
    if (!low || !high || *high < *low || *high - *low >= k_most_hosts || first.size() > k_most_host_digits) {
      return 0;
    }
    ranges.push_back({*low, *high, first.size()});
    numbers += *high - *low + 1;
  }
  return numbers;
}

// Removes one item from the list and returns how many names it stands for; 0 if it is malformed or too large.
uint64_t parse_item(std::string_view& list, std::vector<Part>& parts) {
  uint64_t names = 1;
  for (size_t length = 0; names > 0 && names <= k_most_hosts;) {
    const std::string_view text = list.substr(0, list.find_first_of("[], \t\n"));
    list.remove_prefix(text.size());
    parts.push_back({text, {}});
    length += text.size() + (list.starts_with('[') ? k_most_host_digits : 0);
    if (length > k_longest_name || list.starts_with(']') || (list.starts_with('[') && !list.contains(']'))) {
      break;
    }
    if (!list.starts_with('[')) {
      return names;
    }
    names *= parse_group(take_until(list, ']').substr(1), parts.back().ranges);
  }
  return 0;
}

void add_names(std::span<const Part> parts, const std::string& prefix, std::vector<std::string>& hosts) {
  const std::string stem = prefix + std::string(parts[0].text);
  if (parts[0].ranges.empty()) {
    hosts.push_back(stem);
  }
  for (const Range& range : parts[0].ranges) {
    for (uint64_t step = 0; step <= range.high - range.low; ++step) {
      add_names(parts.subspan(1), fmt::format("{}{:0{}}", stem, range.low + step, range.width), hosts);
    }
  }
}

std::pair<std::string_view, std::string_view> stem_and_digits(std::string_view host) {
  const size_t stem = host.find_last_not_of("0123456789") + 1;
  return host.size() - stem > k_most_host_digits ? std::pair(host, std::string_view())
                                                 : std::pair(host.substr(0, stem), host.substr(stem));
}

} // namespace

std::optional<std::vector<std::string>> expand_hostlist(std::string_view list) {
  std::vector<std::vector<Part>> items;
  uint64_t names = 0;
  while (list != "None assigned" && list != "(null)") {
    list.remove_prefix(std::min(list.find_first_not_of(", \t\n"), list.size()));
    if (list.empty()) {
      break;
    }
    const uint64_t more = parse_item(list, items.emplace_back());
    names += more;
    if (more == 0 || names > k_most_hosts) {
      return std::nullopt;
    }
  }
  std::vector<std::string> hosts;
  hosts.reserve(names);
  for (const std::vector<Part>& parts : items) {
    add_names(parts, "", hosts);
  }
  return hosts;
}

std::string compress_hostlist(std::span<const std::string> hosts) {
  std::string list;
  for (size_t first = 0, next = 0; first < hosts.size(); first = next) {
    const auto [stem, digits] = stem_and_digits(hosts[first]);
    std::string group(digits);
    std::string_view low = digits;
    std::string_view high = digits;
    const auto close_range = [&] { group += high == low ? "" : fmt::format("-{}", high); };
    for (next = first + 1; next < hosts.size() && !digits.empty(); ++next) {
      const auto [next_stem, number] = stem_and_digits(hosts[next]);
      if (next_stem != stem || number.empty()) {
        break;
      }
      if (number != fmt::format("{:0{}}", *parse_unsigned(high) + 1, low.size())) {
        close_range();
        group += fmt::format(",{}", number);
        low = number;
      }
      high = number;
    }
    close_range();
    list += first == 0 ? "" : ",";
    list += next == first + 1 ? hosts[first] : fmt::format("{}[{}]", stem, group);
  }
  return list;
}

} // namespace tresor::slurm
