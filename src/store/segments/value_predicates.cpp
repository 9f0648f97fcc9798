#include "store/segments/value_predicates.hpp"

#include "base/text.hpp"
#include "store/db/stored_text.hpp"

#include <unordered_set>

#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace tresor::store {
namespace {

using TextSet = std::unordered_set<std::string, TextHash, std::equal_to<>>;

// Letter by letter, as DuckDB does it. A stored text is always UTF-8.
std::string in_lower_case(std::string_view text) {
  if (is_ascii(text)) {
    return lower(text);
  }
  const icu::UnicodeString given = icu::UnicodeString::fromUTF8(text);
  icu::UnicodeString lowered;
  for (int32_t place = 0; place < given.length(); place = given.moveIndex32(place, 1)) {
    lowered.append(u_tolower(given.char32At(place)));
  }
  std::string result;
  return lowered.toUTF8String(result);
}

std::string as_name_in_any_case(std::string_view text) {
  icu::UnicodeString name = icu::UnicodeString::fromUTF8(in_lower_case(text));
  while (name.length() > 0 && u_charType(name.charAt(name.length() - 1)) == U_SPACE_SEPARATOR) {
    name.truncate(name.length() - 1);
  }
  std::string result;
  return name.toUTF8String(result);
}

// After a mismatch it is enough to let the last % take one more letter.
bool is_like(std::string_view text, std::string_view pattern) {
  std::optional<std::pair<std::string_view, std::string_view>> after_last_wildcard;
  while (!text.empty()) {
    if (pattern.starts_with('%')) {
      pattern.remove_prefix(1);
      after_last_wildcard = {text, pattern};
    } else if (pattern.starts_with('_') || pattern.starts_with(text.front())) {
      text.remove_prefix(pattern.front() == '_' ? utf8_length(text) : 1);
      pattern.remove_prefix(1);
    } else if (after_last_wildcard) {
      after_last_wildcard->first.remove_prefix(utf8_length(after_last_wildcard->first));
      std::tie(text, pattern) = *after_last_wildcard;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%') == std::string_view::npos;
}

} // namespace

TextTest text_test_of(const Condition& condition) {
  using Test = Condition::Test;
  std::vector<std::string> operands;
  operands.reserve(condition.operands.size());
  for (const Condition::Operand& operand : condition.operands) {
    operands.push_back(escape_stray_bytes(std::get<std::string>(operand)));
  }
  switch (condition.test) {
  case Test::is_in:
  case Test::lists:
    return [names = TextSet(operands.begin(), operands.end()),
            is_list = condition.test == Test::lists](std::string_view text) {
      return names.contains(text) ||
             (is_list && std::ranges::any_of(split(text, ','), [&](auto name) { return names.contains(name); }));
    };
  case Test::is_in_any_case: {
    TextSet names;
    std::ranges::transform(operands, std::inserter(names, names.end()), as_name_in_any_case);
    return [names = std::move(names)](std::string_view text) { return names.contains(as_name_in_any_case(text)); };
  }
  case Test::contains:
    return [part = operands.at(0)](std::string_view text) { return text.contains(part); };
  case Test::contains_any_case:
    return [part = in_lower_case(operands.at(0))](std::string_view text) { return in_lower_case(text).contains(part); };
  default:
    return [pattern = in_lower_case(operands.at(0))](std::string_view text) {
      return is_like(in_lower_case(text), pattern);
    };
  }
}

NumberTest::NumberTest(const Condition& condition) {
  for (const Condition::Operand& operand : condition.operands) {
    m_list.push_back(std::get<int64_t>(operand));
  }
  std::ranges::sort(m_list);
  if (m_list.empty() || (condition.test == Condition::Test::less && m_list.front() == INT64_MIN)) {
    std::swap(m_least, m_most);
  } else if (condition.test == Condition::Test::less) {
    m_most = m_list.front() - 1;
  } else {
    m_least = m_list.front();
    m_most = condition.test == Condition::Test::at_least ? INT64_MAX : m_list.back();
  }
}

bool NumberTest::passes_any(int64_t least, int64_t most) const {
  return std::max(least, m_least) <= std::min(most, m_most) &&
         (!has_list() || *std::ranges::lower_bound(m_list, least) <= most);
}

bool NumberTest::passes_all(int64_t least, int64_t most) const {
  return has_list() ? least == most && is_listed(least) : m_least <= least && most <= m_most;
}

} // namespace tresor::store
