#include "output/console.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace tresor {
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

} // namespace

bool offer_output(std::string_view text) {
  const int problem = write_all(STDOUT_FILENO, text);
  if (problem != 0 && problem != EPIPE) {
    throw Error("cannot write the output: {}", std::strerror(problem));
  }
  return problem == 0;
}

void write_output(std::string_view text) {
  offer_output(text);
}

void write_listing(std::string_view text) {
  if (!offer_output(text)) {
    std::quick_exit(0);
  }
}

void write_message(std::string_view text) {
  std::string safe;
  for (const std::string_view line : split(text, '\n')) {
    safe += printable(line) + "\n";
  }
  write_all(STDERR_FILENO, safe);
}

} // namespace tresor
