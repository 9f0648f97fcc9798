#pragma once

#include <cstddef>
#include <functional>

namespace tresor {

// TRESOR_THREADS, else the cores that this process may use, but at most 4: tresor runs on shared login nodes.
size_t worker_threads();

// Runs `work` for each worker from 0, all at once, and waits for them. Throws what one of them threw.
void run_workers(size_t workers, const std::function<void(size_t worker)>& work);

} // namespace tresor
