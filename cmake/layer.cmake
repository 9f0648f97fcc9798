# layer(NAME USES...) makes src/NAME a library. All layers share one precompiled header.

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
add_library(common OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(common PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(common PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common.hpp)

function(layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/empty.cpp)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name} REUSE_FROM common)
  endif()
endfunction()
