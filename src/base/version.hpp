#pragma once

#include <string_view>

namespace tresor {

std::string_view version();

} // namespace tresor
