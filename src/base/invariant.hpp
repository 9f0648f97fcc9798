#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tresor {

// For tresor's own bugs, in every build. It throws, so that a writer commits nothing and a server goes on.
inline void assert_invariant(bool holds, std::string_view invariant) {
  if (!holds) {
    throw std::logic_error("a bug in tresor; this does not hold: " + std::string(invariant));
  }
}

} // namespace tresor
