#include "slurm/pasted_ids.hpp"

#include "base/text.hpp"
#include "slurm/job_id.hpp"

#include <algorithm>

namespace tresor::slurm {
namespace {

std::optional<std::string> pasted_id(std::string_view word) {
  word = word.substr(0, std::min(word.find('.'), word.find("_[")));
  // sacct ends a value that it cut short with a plus.
  while (word.ends_with('+') || word.ends_with('_') || word.ends_with(':')) {
    word.remove_suffix(1);
  }
  return parse_job_id(word) ? std::optional<std::string>(word) : std::nullopt;
}

// Commas inside the brackets of a task range separate nothing.
std::string with_spaces_between_fields(std::string_view line) {
  std::string spaced(line);
  bool is_in_brackets = false;
  for (char& character : spaced) {
    is_in_brackets = character == '[' || (is_in_brackets && character != ']' && character != ' ');
    if (character == '|' || (character == ',' && !is_in_brackets)) {
      character = ' ';
    }
  }
  return spaced;
}

void add_ids_of_line(std::string_view line, std::vector<std::string>& ids) {
  const std::string spaced = with_spaces_between_fields(line);
  const std::vector<std::string_view> fields = words(spaced);
  const bool is_list = std::ranges::all_of(fields, [](std::string_view field) { return pasted_id(field).has_value(); });
  for (size_t index = 0; index < fields.size(); ++index) {
    std::string_view field = fields[index];
    bool may_be_id = is_list || index == 0 || equals_ignoring_case(fields[index - 1], "job");
    for (const std::string_view prefix : {"JobId=", "slurm-"}) {
      if (starts_with_ignoring_case(field, prefix)) {
        field.remove_prefix(prefix.size());
        may_be_id = true;
      }
    }
    if (std::optional<std::string> id = may_be_id ? pasted_id(field) : std::nullopt) {
      ids.push_back(*std::move(id));
    }
  }
}

} // namespace

std::vector<std::string> pasted_job_ids(std::string_view text) {
  std::vector<std::string> ids;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view part : split(line, ';')) {
      add_ids_of_line(part, ids);
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

} // namespace tresor::slurm
