#pragma once

#include <string_view>

namespace tresor {

// Writes to standard output without a buffer. Returns false if the pipe is closed, and throws Error for other failures.
bool offer_output(std::string_view text);

// The same for a command that has its work to finish and its exit code to give, whether or not anyone reads.
void write_output(std::string_view text);

// The same for a long listing, which a closed pipe ends quietly.
void write_listing(std::string_view text);

// Writes one line to standard error, with control characters other than line breaks made visible.
void write_message(std::string_view text);

} // namespace tresor
