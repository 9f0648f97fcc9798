#include "sources/slurmdbd/codes.hpp"

#include "base/text.hpp"
#include "slurm/reason.hpp"

#include <array>
#include <vector>

#include <fmt/format.h>

namespace tresor::sources::slurmdbd {
namespace {

using Named = std::pair<int64_t, std::string_view>;

constexpr auto k_frequencies = std::to_array<Named>({{0x80000001, "Low"},
                                                     {0x80000002, "Medium"},
                                                     {0x80000003, "High"},
                                                     {0x80000004, "Highm1"},
                                                     {0x88000000, "Conservative"},
                                                     {0x84000000, "OnDemand"},
                                                     {0x82000000, "Performance"},
                                                     {0x81000000, "PowerSave"},
                                                     {0x80800000, "UserSpace"},
                                                     {0x80400000, "SchedUtil"}});

// Three hexadecimal digits say how tasks go to cores, sockets and nodes.
std::string distribution_name(int64_t digits) {
  // Slurm prints one of them as its neighbour.
  digits = digits == 0x321 ? 0x311 : digits;
  constexpr std::array<std::string_view, 5> k_nodes_only{"Unknown", "Cyclic", "Block", "arbitrary task distribution",
                                                         "Plane"};
  constexpr std::array<std::string_view, 4> k_levels{"", "Cyclic", "Block", "FCyclic"};
  const auto nodes = static_cast<size_t>(digits & 0xf);
  const auto sockets = static_cast<size_t>(digits >> 4 & 0xf);
  const auto cores = static_cast<size_t>(digits >> 8);
  if (std::cmp_less(digits, k_nodes_only.size())) {
    return std::string(k_nodes_only[nodes]);
  }
  if (nodes < 1 || nodes > 2 || sockets < 1 || sockets >= k_levels.size() || cores >= k_levels.size()) {
    return "Unknown";
  }
  return fmt::format("{}{}{}", k_levels[nodes].front(), k_levels[sockets], k_levels[cores]);
}

// Slurm writes a stride only for a list that is long and has no other gaps.
bool has_stride(const std::vector<int64_t>& tasks) {
  if (tasks.size() <= 5 || tasks.back() - tasks.front() <= 10 || tasks[1] - tasks[0] == 1) {
    return false;
  }
  const auto differs = [&](int64_t left, int64_t right) { return right - left != tasks[1] - tasks[0]; };
  return std::ranges::adjacent_find(tasks, differs) == tasks.end();
}

std::string format_tasks(const std::vector<int64_t>& tasks) {
  if (has_stride(tasks)) {
    return fmt::format("{}-{}:{}", tasks.front(), tasks.back(), tasks[1] - tasks[0]);
  }
  std::string list;
  for (size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) {
      ++last;
    }
    list += fmt::format("{}{}", list.empty() ? "" : ",", tasks[first]);
    list += last > first ? fmt::format("-{}", tasks[last]) : "";
  }
  return list;
}

} // namespace

std::string reason_name(int64_t code, slurm::ReasonCodes codes) {
  const std::span<const std::string_view> names = slurm::reasons(codes);
  return code >= 0 && std::cmp_less(code, names.size()) ? std::string(names[static_cast<size_t>(code)])
                                                        : std::to_string(code);
}

std::string layout_name(int64_t task_dist) {
  constexpr int64_t k_pack = 0x800000;
  constexpr int64_t k_no_pack = 0x400000;
  return distribution_name(task_dist & 0xffff) + ((task_dist & k_pack) != 0 ? ",Pack" : "") +
         ((task_dist & k_no_pack) != 0 ? ",NoPack" : "");
}

std::string frequency_name(int64_t code) {
  if (code == 0) {
    return "0";
  }
  if (code < 0 || code > INT32_MAX) {
    const auto* named = std::ranges::find(k_frequencies, code, &Named::first);
    return std::string(named != k_frequencies.end() ? named->second : "Unknown");
  }
  int64_t scale = 1;
  const char* unit = "KMGT";
  for (; code >= scale * 1000; scale *= 1000) {
    ++unit;
  }
  return fmt::format("{:.{}f}{}", static_cast<double>(code) / static_cast<double>(scale), code % scale == 0 ? 0 : 2,
                     *unit);
}

std::optional<std::string> tasks_of_mask(std::string_view mask) {
  if (!starts_with_ignoring_case(mask, "0x")) {
    return std::nullopt;
  }
  const std::string digits = lower(mask.substr(2));
  std::vector<int64_t> tasks;
  for (size_t place = 0; place < digits.size(); ++place) {
    const size_t digit = std::string_view("0123456789abcdef").find(digits[digits.size() - 1 - place]);
    if (digit == std::string_view::npos) {
      return std::nullopt;
    }
    for (size_t bit = 0; bit < 4; ++bit) {
      if ((digit >> bit & 1) != 0) {
        tasks.push_back(static_cast<int64_t>(place * 4 + bit));
      }
    }
  }
  return format_tasks(tasks);
}

std::optional<std::string_view> release_of_protocol(int64_t rpc_version) {
  constexpr int64_t k_first_protocol = 27;
  static const std::vector<std::string_view> k_releases =
      words("14.03 14.11 15.08 16.05 17.02 17.11 18.08 19.05 20.02 20.11 21.08 22.05 23.02 23.11 24.05 24.11 25.05 "
            "25.11 26.05");
  const auto place = static_cast<size_t>((rpc_version >> 8) - k_first_protocol);
  return place < k_releases.size() ? std::optional(k_releases[place]) : std::nullopt;
}

} // namespace tresor::sources::slurmdbd
