#pragma once

#include "parquet/metadata.hpp"

#include <span>

namespace tresor::parquet {

// The result lasts until the thread's next call.
std::string_view compress(Codec codec, std::string_view bytes);

// Throws Error unless the bytes fill `out` exactly.
void decompress(Codec codec, std::string_view bytes, std::span<char> out);

} // namespace tresor::parquet
