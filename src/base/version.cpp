#include "base/version.hpp"

namespace tresor {

std::string_view version() {
  return TRESOR_VERSION;
}

} // namespace tresor
