#pragma once

#include <cstddef>

namespace tresor {

// TRESOR_THREADS, else the cores that this process may use, but at most 4: tresor runs on shared login nodes.
size_t worker_threads();

} // namespace tresor
