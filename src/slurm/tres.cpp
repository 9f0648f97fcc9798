#include "slurm/tres.hpp"

#include "base/text.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::slurm {
namespace {

// Compares as if each name were followed by its '='.
bool precedes(const TresEntry& left, const TresEntry& right) {
  const size_t shared = std::min(left.name.size(), right.name.size());
  if (const int order = left.name.substr(0, shared).compare(right.name.substr(0, shared))) {
    return order < 0;
  }
  const auto next = [&](std::string_view name) { return name.size() > shared ? name[shared] : '='; };
  return next(left.name) < next(right.name);
}

} // namespace

TresEntry take_tres(std::string_view& list) {
  const auto [name, count] = split_once(take_until(list, ','), '=');
  return {name, parse_int(count).value_or(0)};
}

std::vector<TresEntry> tres_entries(std::string_view list) {
  std::vector<TresEntry> entries;
  while (!list.empty()) {
    entries.push_back(take_tres(list));
  }
  return entries;
}

std::optional<int64_t> tres_count(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    const std::string_view entry = take_until(list, ',');
    if (entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name)) {
      return parse_int(entry.substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

std::string format_tres(std::vector<TresEntry> entries) {
  std::ranges::sort(entries, precedes);
  std::string list;
  for (const TresEntry& entry : entries) {
    list.append(list.empty() ? "" : ",").append(entry.name).append("=").append(fmt::format_int(entry.count).c_str());
  }
  return list;
}

std::optional<int64_t> gpu_count(std::string_view list) {
  std::optional<int64_t> typed;
  while (!list.empty()) {
    const TresEntry entry = take_tres(list);
    if (entry.name == k_gpu) {
      return entry.count;
    }
    if (entry.name.starts_with(k_typed_gpu_prefix)) {
      typed = typed.value_or(0) + entry.count;
    }
  }
  return typed;
}

} // namespace tresor::slurm
