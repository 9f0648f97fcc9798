#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tresor::bank {

// For what only a bug in tresor can break. It is checked in every build, because a wrong bill costs more than a
// failed command.
inline void assert_invariant(bool holds, std::string_view invariant) {
  if (!holds) {
    throw std::logic_error("an invariant of the bank does not hold: " + std::string(invariant));
  }
}

} // namespace tresor::bank
