// Questions to the store, in terms of a job's fields.
#pragma once

#include "base/time.hpp"
#include "model/fields.hpp"

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tresor::store {

// A test on a job. Comparing a field that is empty gives false. The default holds for every job.
struct Condition {
  enum class Test {
    all,
    any,
    none,
    is_set,
    is_in,
    is_in_any_case,
    lists,
    less,
    at_least,
    contains,
    contains_any_case,
    matches
  };
  using Operand = std::variant<int64_t, std::string>;

  Test test = Test::all;
  std::optional<model::JobColumn> column;
  std::vector<Operand> operands;
  std::vector<Condition> parts;
};

Condition all_of(std::vector<Condition> parts);
Condition any_of(std::vector<Condition> parts);
Condition negated(Condition part);
Condition is_set(model::JobColumn column);
Condition is_in(model::JobColumn column, const std::vector<std::string>& texts);
Condition is_in(model::JobColumn column, const std::vector<int64_t>& numbers);
Condition equals(model::JobColumn column, Condition::Operand operand);
Condition less_than(model::JobColumn column, int64_t number);
Condition at_least(model::JobColumn column, int64_t number);
Condition contains_text(model::JobColumn column, std::string text);
Condition contains_text_any_case(model::JobColumn column, std::string text);

// Whether the field, a name or a list of them with commas, has one of the names.
Condition lists_any(model::JobColumn column, const std::vector<std::string>& names);

// These compare as slurmdbd's database does: in any letter case, and a name without its trailing spaces. In a pattern,
// % stands for any text and _ for any character.
Condition is_in_any_case(model::JobColumn column, const std::vector<std::string>& names);
Condition matches_pattern(model::JobColumn column, std::string pattern);

// The jobs that count in a window: they ran in it, or never started and were submitted in it.
Condition present_in(Window window);

struct JobFilter {
  Condition condition;

  // Promises that let the store pass over files; they select nothing themselves. Every wanted job lives, from its
  // submission to its end, at some time in `alive`, and has its id or base id in `ids` unless that is empty.
  Window alive;
  std::vector<int64_t> ids;

  // Likewise: no wanted job is finished.
  bool only_unfinished = false;

  // Also reads the jobs that Snapshot::restrict_to() hides. This is for evidence, such as how busy a node was, which
  // gives every reader the same figures. Nothing else of such jobs may be shown.
  bool includes_hidden = false;
};

struct JobQuery {
  JobFilter filter;
  model::JobColumns columns;       // Others may be left empty.
  model::StepColumns step_columns; // Without any, no steps are read.
};

struct SortKey {
  model::JobColumn column;
  bool descending = false;
};

} // namespace tresor::store
