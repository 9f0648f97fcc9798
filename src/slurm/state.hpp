#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tresor::slurm {

struct State {
  std::string_view name;
  std::string_view abbreviation;
  int64_t code;  // In slurmdbd's tables.
  bool is_final; // The attempt is over, though the job may run again under a new submit time.
};

// The states that accounting stores.
std::span<const State> states();

// By name or abbreviation, in any letter case.
const State* find_state(std::string_view name);

// By slurmdbd's number, where requeued, resizing and revoked are flags that hide the rest.
const State* state_of_code(int64_t code);

} // namespace tresor::slurm
