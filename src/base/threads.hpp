#pragma once

#include <cstddef>
#include <mutex>

namespace tresor {

// TRESOR_THREADS, else the cores that this process may use, but at most 4: tresor runs on shared login nodes.
size_t worker_threads();

// For a mutex that threads take for every row and hold only briefly: to sleep and be woken costs more than to spin.
std::unique_lock<std::mutex> lock_briefly(std::mutex& mutex);

} // namespace tresor
