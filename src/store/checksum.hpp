#pragma once

#include "base/file.hpp"

namespace tresor {

// XXH3.
uint64_t checksum_of(std::string_view bytes);
uint64_t checksum_of(const File& file);

} // namespace tresor
