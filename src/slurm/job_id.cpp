#include "slurm/job_id.hpp"

#include "base/text.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

namespace tresor::slurm {
namespace {

constexpr std::array<std::pair<std::string_view, int64_t>, 3> k_named_steps{
    {{"batch", k_batch_step}, {"extern", k_extern_step}, {"interactive", k_interactive_step}}};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = starts_with_ignoring_case(text, prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

// Slurm's ids have 32 bits.
std::optional<int64_t> take_number(std::string_view& text) {
  size_t digits = 0;
  int64_t number = 0;
  while (digits < text.size() && text[digits] >= '0' && text[digits] <= '9' && number <= UINT32_MAX) {
    number = number * 10 + (text[digits++] - '0');
  }
  text.remove_prefix(digits);
  return digits > 0 && number <= UINT32_MAX ? std::optional(number) : std::nullopt;
}

bool take_pending_tasks(std::string_view& text, JobId& id) {
  id.pending_tasks = text.substr(0, text.find_first_not_of("0123456789,-:."));
  text.remove_prefix(id.pending_tasks.size());
  if (take_prefix(text, "%")) {
    id.most_running = take_number(text);
  }
  return !id.pending_tasks.empty() && take_prefix(text, "]");
}

std::optional<StepId> take_step(std::string_view& text) {
  for (const auto& [name, number] : k_named_steps) {
    if (take_prefix(text, name)) {
      return StepId{number};
    }
  }
  const auto number = take_number(text);
  if (!number || !take_prefix(text, "+")) {
    return number.transform([](int64_t plain) { return StepId{plain}; });
  }
  return take_number(text).transform([&](int64_t component) { return StepId{*number, component}; });
}

} // namespace

[[gnu::flatten]] std::optional<JobId> parse_job_id(std::string_view text) {
  const auto base = take_number(text);
  if (base && text.empty()) {
    return JobId{*base};
  }
  JobId id{base.value_or(0)};
  bool valid = base.has_value();
  if (take_prefix(text, "_[")) {
    valid = valid && take_pending_tasks(text, id);
  } else if (take_prefix(text, "_")) {
    id.task = take_number(text);
    valid = valid && id.task;
  } else if (take_prefix(text, "+")) {
    id.het_offset = take_number(text);
    valid = valid && id.het_offset;
  }
  if (take_prefix(text, ".")) {
    id.step = take_step(text);
    valid = valid && id.step;
  }
  return valid && text.empty() ? std::optional(id) : std::nullopt;
}

std::string format_job_id(const JobId& id) {
  std::string text = fmt::format_int(id.base).str();
  if (id.task) {
    text += fmt::format("_{}", *id.task);
  } else if (!id.pending_tasks.empty()) {
    text += fmt::format("_[{}{}]", id.pending_tasks,
                        id.most_running.value_or(0) > 0 ? fmt::format("%{}", *id.most_running) : "");
  } else if (id.het_offset) {
    text += fmt::format("+{}", *id.het_offset);
  }
  return id.step ? text + "." + format_step_id(*id.step) : text;
}

std::string format_step_id(const StepId& id) {
  for (const auto& [name, number] : k_named_steps) {
    if (id.number == number) {
      return std::string(name);
    }
  }
  if (id.number < 0) {
    return "?";
  }
  return id.het_component ? fmt::format("{}+{}", id.number, *id.het_component) : fmt::format_int(id.number).str();
}

} // namespace tresor::slurm
