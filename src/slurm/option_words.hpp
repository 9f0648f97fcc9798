// Splits a command of sbatch, srun or salloc into its options.
#pragma once

#include "slurm/request_options.hpp"

namespace tresor::slurm {

using Words = std::span<const std::string_view>;

constexpr std::string_view k_next_component = ":";

// One option with its value. The option is null if it is unknown.
struct ParsedOption {
  const Option* option = nullptr;
  std::string_view value;
  std::string_view written;

  bool is(std::string_view name) const { return option != nullptr && option->name == name; }
  bool takes_text() const { return option != nullptr && option->value == OptionValue::text; }
};

bool is_option(std::string_view word);

// Removes the first word. Gives "" if there is none.
std::string_view take_word(Words& rest);

// Removes the first word, which is an option or several letters, and the value that belongs to it.
std::vector<ParsedOption> take_options(Words& rest, Program program);

// A SubmitLine's words, in which the job's name is one word even if it holds spaces.
std::vector<std::string_view> words_of_line(std::string_view line, std::string_view job_name);

std::optional<Program> program_of(std::string_view path);

} // namespace tresor::slurm
