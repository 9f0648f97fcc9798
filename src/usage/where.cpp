#include "usage/where.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "usage/grouping.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tresor {
namespace {

using Texts = std::vector<std::string>;

// A list, such as a node's features, also answers to each of its items. Unknown answers to the empty text.
bool is_among(const Value& value, const Texts& wanted) {
  const auto* text = std::get_if<std::string>(&value);
  const auto* flag = std::get_if<bool>(&value);
  return std::ranges::any_of(wanted, [&](std::string_view one) {
    if (flag != nullptr) {
      return one == (*flag ? "true" : "false") || one == (*flag ? "yes" : "no");
    }
    return text == nullptr ? one.empty() : *text == one || std::ranges::contains(split(*text, ','), one);
  });
}

Condition same_as(const Job& group, const JobColumns& columns) {
  std::vector<Condition> parts;
  for (const JobColumn column : columns) {
    if (!column->is_set(group)) {
      parts.push_back(negated(is_set(column)));
    } else if (column->number != nullptr) {
      parts.push_back(equals(column, *(group.*(column->number))));
    } else {
      parts.push_back(equals(column, std::string(*(group.*(column->text)))));
    }
  }
  return all_of(std::move(parts));
}

// The store knows fields and not dimensions, so this finds the fields' values that give one of those wanted.
Condition having_value(const Site& site, const Cluster& cluster, const std::string& name, const Texts& wanted,
                       Window window) {
  const Grouping grouping(site, {name});
  if (grouping.unit()) {
    throw CallError("--where takes no unit of time; use --period");
  }
  const Grouping::Keys keys = grouping.keys(cluster);
  const JobColumns& columns = keys.columns();
  std::vector<Condition> choices;
  Texts texts;
  const std::array edges{window.from, window.to};
  site.snapshot.tally(cluster, {present_in(window), window}, columns, edges,
                      [&](const Job& group, size_t, const Tally&) {
                        const auto is_wanted = [&](const auto& part) { return is_among(part.first.front(), wanted); };
                        if (std::ranges::none_of(keys.parts(group, {}, std::nullopt), is_wanted)) {
                          return;
                        }
                        if (columns.size() == 1 && columns[0]->text != nullptr && columns[0]->is_set(group)) {
                          texts.emplace_back(*(group.*(columns[0]->text)));
                        } else {
                          choices.push_back(same_as(group, columns));
                        }
                      });
  if (!texts.empty()) {
    choices.push_back(is_in(columns[0], texts));
  }
  return any_of(std::move(choices));
}

} // namespace

Condition where_condition(const Site& site, const Cluster& cluster, const std::vector<std::string>& entries,
                          Window window) {
  std::map<std::string, Texts> wanted;
  for (const std::string& entry : entries) {
    if (!entry.contains('=')) {
      throw CallError("--where takes DIMENSION=VALUE, such as has-gpu=true, and not {}", in_quotes(entry));
    }
    const auto [name, value] = split_once(entry, '=');
    wanted[std::string(name)].emplace_back(value);
  }
  std::vector<Condition> parts;
  parts.reserve(wanted.size());
  for (const auto& [name, values] : wanted) {
    parts.push_back(having_value(site, cluster, name, values, window));
  }
  return all_of(std::move(parts));
}

} // namespace tresor
