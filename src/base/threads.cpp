#include "base/threads.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>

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

void run_workers(size_t workers, const std::function<void(size_t)>& work) {
  std::vector<std::future<void>> others;
  for (size_t worker = 1; worker < workers; ++worker) {
    // With both flags, a task is deferred only if no thread can be started.
    others.push_back(std::async(std::launch::async | std::launch::deferred, std::cref(work), worker));
  }
  if (workers > 0) {
    work(0);
  }
  for (std::future<void>& other : others) {
    other.get();
  }
}

} // namespace tresor
