# Third-party libraries. Any copy on CMAKE_PREFIX_PATH will do, so packagers can supply their own.

find_package(Threads REQUIRED)
foreach(package CLI11 fmt indicators simdjson spdlog tomlplusplus)
  find_package(${package} CONFIG REQUIRED)
endforeach()

# For libraries that ship no CMake package.
function(import_library name header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name} REQUIRED)
  find_library(${name}_LIBRARY ${name} PATH_SUFFIXES ${name} REQUIRED)
  add_library(${name} SHARED IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
  include_directories(SYSTEM ${${name}_INCLUDE_DIR})
endfunction()

import_library(archive archive.h)
import_library(crypto openssl/crypto.h)
import_library(duckdb duckdb.h)
import_library(expat expat.h)
import_library(icuuc unicode/ucnv.h)
import_library(lz4 lz4.h)
import_library(mariadb mysql.h)
import_library(sqlite3 sqlite3.h)
import_library(ssl openssl/ssl.h)
import_library(xxhash xxhash.h)
import_library(z zlib.h)
import_library(zstd zstd.h)
