# layer(NAME USES...) makes src/NAME a library. All layers share one precompiled header.

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
foreach(name common common_unoptimised)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt Threads::Threads)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common.hpp)
endforeach()
target_compile_options(common_unoptimised PRIVATE -O0)

# With sanitizers, optimising takes most of the build's time. It pays only in the layers in which tests spend theirs.
set(OPTIMISED_WITH_SANITIZERS base parquet slurm model sources derive merge store)

# Compiling a folder's files together takes a third of the time, since they use the same templates. So names that are
# local to a file must be unique in their folder. The debug build compiles each file by itself.
option(CMAKE_UNITY_BUILD "Compile the files of a folder together" ON)

set(UNITY_UNIT_BYTES 38000 CACHE STRING "A larger folder is split, so that the rebuild after one edit stays short")

function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    file(SIZE ${source} size)
    math(EXPR bytes_of_${name} "0${bytes_of_${name}} + ${size}")
    math(EXPR unit "(${bytes_of_${name}} - ${size} / 2) / ${UNITY_UNIT_BYTES}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name}_${unit})
  endforeach()
endfunction()

function(layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/empty.cpp)
  compile_by_folder(${name} ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  set(headers common)
  if(CMAKE_BUILD_TYPE STREQUAL Sanitized AND NOT name IN_LIST OPTIMISED_WITH_SANITIZERS)
    set(headers common_unoptimised)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM ${headers})
  endif()
endfunction()
