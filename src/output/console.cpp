#include "output/console.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <cstring>

#include <unistd.h>

namespace tresor::output {
namespace {

// Returns 0 or the error's number.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count < 0 && errno != EINTR) {
      return errno;
    }
    text.remove_prefix(count > 0 ? static_cast<size_t>(count) : 0);
  }
  return 0;
}

class StandardConsole : public Console {
public:
  bool try_write(std::string_view text) override {
    const int problem = write_all(STDOUT_FILENO, text);
    if (problem != 0 && problem != EPIPE) {
      throw Error("cannot write the output: {}", std::strerror(problem));
    }
    return problem == 0;
  }

  void message(std::string_view text) override {
    std::string safe;
    for (const std::string_view line : split(text, '\n')) {
      safe += printable(line) + "\n";
    }
    write_all(STDERR_FILENO, safe);
  }

  size_t read(char* buffer, size_t size) override {
    return static_cast<size_t>(std::max<ssize_t>(::read(STDIN_FILENO, buffer, size), 0));
  }

  bool is_terminal() const override { return ::isatty(STDOUT_FILENO) != 0; }
  bool is_input_terminal() const override { return ::isatty(STDIN_FILENO) != 0; }
};

} // namespace

void Console::write_listing(std::string_view text) {
  if (!try_write(text)) {
    throw OutputClosed();
  }
}

void Console::write_confirmation(std::string_view text) {
  try {
    write(text);
  } catch (const Error& error) {
    message(fmt::format("The command succeeded, but {}", error.what()));
  }
}

void Console::messages(std::span<const std::string> lines) {
  for (const std::string& line : lines) {
    message(line);
  }
}

Console& standard_console() {
  static StandardConsole console;
  return console;
}

} // namespace tresor::output
