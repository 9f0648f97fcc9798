#pragma once

#include <string_view>

namespace tresor {

// Writes to standard output without a buffer. Throws Error if it cannot; a closed pipe ends the program quietly.
void write_output(std::string_view text);

// The same, but for a closed pipe it returns false.
bool offer_output(std::string_view text);

// Writes one line to standard error, with control characters other than line breaks made visible.
void write_message(std::string_view text);

} // namespace tresor
