#include "store/db/duckdb.hpp"

#include "base/error.hpp"

#include <dlfcn.h>

namespace tresor::store {

void* find_duckdb_function(const char* name) {
  static void* const library = [] {
    void* handle = ::dlopen("libduckdb.so", RTLD_LAZY);
    return handle != nullptr ? handle : throw Error("cannot load the query engine: {}", ::dlerror());
  }();
  void* function = ::dlsym(library, name);
  return function != nullptr ? function
                             : throw Error("this build of DuckDB lacks {}; use the one that tresor ships with", name);
}

} // namespace tresor::store
