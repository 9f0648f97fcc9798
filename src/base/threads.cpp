#include "base/threads.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cstdlib>

#include <sched.h>

namespace tresor {

size_t worker_threads() {
  if (const char* wanted = std::getenv("TRESOR_THREADS")) {
    const uint64_t threads = parse_unsigned(wanted).value_or(0);
    if (threads < 1 || threads > 256) {
      throw CallError("TRESOR_THREADS is {}; it must be a number from 1 to 256", in_quotes(wanted));
    }
    return threads;
  }
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(std::min(CPU_COUNT(&cores), 4)) : 4;
}

} // namespace tresor
