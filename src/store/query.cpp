#include "store/query.hpp"

namespace tresor::store {

using Test = Condition::Test;

Condition all_of(std::vector<Condition> parts) {
  return {.test = Test::all, .parts = std::move(parts)};
}

Condition any_of(std::vector<Condition> parts) {
  return {.test = Test::any, .parts = std::move(parts)};
}

Condition negated(Condition part) {
  return {.test = Test::none, .parts = {std::move(part)}};
}

Condition is_set(model::JobColumn column) {
  return {Test::is_set, column};
}

Condition is_in(model::JobColumn column, const std::vector<std::string>& texts) {
  return {Test::is_in, column, {texts.begin(), texts.end()}};
}

Condition is_in(model::JobColumn column, const std::vector<int64_t>& numbers) {
  return {Test::is_in, column, {numbers.begin(), numbers.end()}};
}

Condition equals(model::JobColumn column, Condition::Operand operand) {
  return {Test::is_in, column, {std::move(operand)}};
}

Condition less_than(model::JobColumn column, int64_t number) {
  return {Test::less, column, {number}};
}

Condition at_least(model::JobColumn column, int64_t number) {
  return {Test::at_least, column, {number}};
}

Condition contains_text(model::JobColumn column, std::string text) {
  return {Test::contains, column, {std::move(text)}};
}

Condition contains_text_any_case(model::JobColumn column, std::string text) {
  return {Test::contains_any_case, column, {std::move(text)}};
}

Condition lists_any(model::JobColumn column, const std::vector<std::string>& names) {
  return {Test::lists, column, {names.begin(), names.end()}};
}

Condition is_in_any_case(model::JobColumn column, const std::vector<std::string>& names) {
  return {Test::is_in_any_case, column, {names.begin(), names.end()}};
}

Condition matches_pattern(model::JobColumn column, std::string pattern) {
  return {Test::matches, column, {std::move(pattern)}};
}

Condition present_in(Window window) {
  if (window.is_everything()) {
    return {};
  }
  // The two ranges let DuckDB skip most row groups. The third test leaves out runs that end just as the window starts.
  return all_of(
      {less_than(&model::Job::run_start, window.to), at_least(&model::Job::run_end, window.from),
       negated(all_of({equals(&model::Job::run_end, window.from), less_than(&model::Job::run_start, window.from)}))});
}

} // namespace tresor::store
