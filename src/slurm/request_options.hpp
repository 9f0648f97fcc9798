// The options of sbatch, srun and salloc, one at a time. slurm/request.hpp reads whole commands with them.
#pragma once

#include "slurm/request.hpp"

namespace tresor::slurm {

enum class Program { sbatch, srun, salloc };

enum class OptionValue {
  none,
  optional, // Only when attached, as in --exclusive=user.
  word,
  text, // May hold spaces.
};

struct Option {
  std::string_view name;
  char letter;
  OptionValue value;

  // Gives false for a malformed value. Null for an option that asks for no resource.
  bool (*apply)(Request& request, std::string_view value) = nullptr;
};

// By its name or by a prefix that only one name has, or null.
const Option* find_option(std::string_view name, Program program);
const Option* find_option(char letter, Program program);

} // namespace tresor::slurm
