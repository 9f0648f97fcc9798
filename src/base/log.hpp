// What --verbose prints on standard error: each step of a long command, with the time.
#pragma once

#include <string_view>

#include <fmt/format.h>

namespace tresor {

void enable_verbose_log();
bool is_verbose();

// Any thread may call it. Control characters are escaped.
void write_log_line(std::string_view text);

template <typename... Arguments>
void log_step(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (is_verbose()) {
    write_log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
}

} // namespace tresor
