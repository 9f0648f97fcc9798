#include "slurm/state.hpp"

#include "base/text.hpp"

#include <array>

namespace tresor::slurm {
namespace {

constexpr int64_t k_base_state_mask = 0xff;

constexpr std::array<State, 15> k_states{{
    {"PENDING", "PD", 0, false},
    {"RUNNING", "R", 1, false},
    {"SUSPENDED", "S", 2, false},
    {"COMPLETED", "CD", 3, true},
    {"CANCELLED", "CA", 4, true},
    {"FAILED", "F", 5, true},
    {"TIMEOUT", "TO", 6, true},
    {"NODE_FAIL", "NF", 7, true},
    {"PREEMPTED", "PR", 8, true},
    {"BOOT_FAIL", "BF", 9, true},
    {"DEADLINE", "DL", 10, true},
    {"OUT_OF_MEMORY", "OOM", 11, true},
    {"REQUEUED", "RQ", 1024, true},
    {"RESIZING", "RS", 8192, true},
    {"REVOKED", "RV", 524288, true},
}};

} // namespace

std::span<const State> states() {
  return k_states;
}

const State* find_state(std::string_view name) {
  for (const State& state : k_states) {
    if (name == state.name) {
      return &state;
    }
  }
  for (const State& state : k_states) {
    if (equals_ignoring_case(name, state.name) || equals_ignoring_case(name, state.abbreviation)) {
      return &state;
    }
  }
  return nullptr;
}

const State* state_of_code(int64_t code) {
  const State* found = nullptr;
  for (const State& state : k_states) {
    if (state.code > k_base_state_mask ? (code & state.code) != 0 : (code & k_base_state_mask) == state.code) {
      found = &state;
    }
  }
  return found;
}

} // namespace tresor::slurm
