#include "store/db/duckdb.hpp"

#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>

namespace tresor::store {

void* find_duckdb_function(const char* name) noexcept {
  static void* const library = ::dlopen("libduckdb.so", RTLD_LAZY);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr) {
    std::fprintf(stderr, "tresor: cannot load the query engine, so the installation is incomplete: %s\n", ::dlerror());
    std::quick_exit(EXIT_FAILURE);
  }
  return function;
}

} // namespace tresor::store
