// Parquet's text must be UTF-8, and Slurm's need not be. A stray byte is stored as the private-use character
// U+10FE00 plus its value, so that it comes back as it was.
#pragma once

#include <string>
#include <string_view>

namespace tresor::store {

// Whether either function below could change the text.
bool needs_escaping(std::string_view text);
inline bool may_hold_escapes(std::string_view text) {
  return text.contains('\xf4');
}

std::string escape_stray_bytes(std::string_view text);
std::string unescape_stray_bytes(std::string_view text);

} // namespace tresor::store
