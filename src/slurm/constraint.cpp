#include "slurm/constraint.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace tresor::slurm {
namespace {

constexpr std::string_view k_operators = "&|*()[]";
constexpr int k_deepest_nesting = 16;
constexpr size_t k_longest_constraint = 16'384;

bool take_sign(std::string_view& text, char expected) {
  const bool is_there = text.starts_with(expected);
  text.remove_prefix(is_there ? 1 : 0);
  return is_there;
}

std::string_view take_feature(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(k_operators));
  text.remove_prefix(word.size());
  return word;
}

// A demand on the nodes as a whole holds for each of them or for none.
void require_nodes(std::vector<bool>& matching, int64_t wanted, std::span<const FeatureGroup> groups) {
  int64_t found = 0;
  for (size_t index = 0; index < groups.size(); ++index) {
    found += matching[index] ? groups[index].nodes : 0;
  }
  matching.assign(groups.size(), wanted > 0 ? found >= wanted : !std::ranges::contains(matching, false));
}

} // namespace

std::optional<Constraint> Constraint::parse(std::string_view text) {
  if (text.size() > k_longest_constraint) {
    return std::nullopt;
  }
  Constraint constraint;
  for (const std::string_view word : words(text)) {
    constraint.m_text += word;
  }
  std::ranges::replace(constraint.m_text, ',', '&');
  std::string_view rest = constraint.m_text;
  if (!constraint.parse_terms(rest, constraint.m_terms, 0) || !rest.empty()) {
    return std::nullopt;
  }
  return constraint;
}

// NOLINTNEXTLINE(misc-no-recursion): k_deepest_nesting bounds it.
bool Constraint::parse_terms(std::string_view& text, std::vector<Term>& terms, int depth) {
  for (bool is_alternative = false; terms.empty() || is_alternative || take_sign(text, '&');
       is_alternative = take_sign(text, '|')) {
    Term& term = terms.emplace_back();
    term.is_alternative = is_alternative;
    term.is_uniform = take_sign(text, '[');
    if (term.is_uniform || take_sign(text, '(')) {
      if (depth == k_deepest_nesting || !parse_terms(text, term.parts, depth + 1) ||
          !take_sign(text, term.is_uniform ? ']' : ')')) {
        return false;
      }
    } else {
      term.feature = take_feature(text);
      if (term.feature.empty()) {
        return false;
      }
      if (!std::ranges::contains(m_features, term.feature)) {
        m_features.push_back(term.feature);
      }
    }
    if (take_sign(text, '*')) {
      term.count = parse_int(take_feature(text)).value_or(0);
      if (term.count <= 0) {
        return false;
      }
    }
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
std::vector<bool> Constraint::matches(std::span<const Term> terms, bool is_uniform,
                                      std::span<const FeatureGroup> groups) {
  std::vector<bool> so_far(groups.size(), true);
  for (const Term& term : terms) {
    std::vector<bool> matching = matches(term.parts, term.is_uniform, groups);
    for (size_t index = 0; term.parts.empty() && index < groups.size(); ++index) {
      matching[index] = std::ranges::contains(groups[index].features, term.feature);
    }
    if (is_uniform || term.count > 0) {
      require_nodes(matching, term.count, groups);
    }
    for (size_t index = 0; index < groups.size(); ++index) {
      so_far[index] = term.is_alternative ? so_far[index] || matching[index] : so_far[index] && matching[index];
    }
  }
  return so_far;
}

bool Constraint::is_met_by(std::span<const FeatureGroup> groups) const {
  return !std::ranges::contains(matches(m_terms, false, groups), false);
}

} // namespace tresor::slurm
