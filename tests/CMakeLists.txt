find_package(GTest CONFIG REQUIRED)

function(test_program name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name} ${sources})
  compile_by_folder(${name} ${sources})
  target_include_directories(${name} PRIVATE .)
  target_compile_options(${name} PRIVATE -O0) # The time goes in the code under test.
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_tests.hpp)
endfunction()

set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS
  "TRESOR_BINARY=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tresor\";TRESOR_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

# The faces are tested through the binary, and leaving them out here saves a third of the sanitized build.
test_program(unit-tests support unit property)
target_link_libraries(unit-tests PRIVATE bank ingest)
target_sources(unit-tests PRIVATE ${PROJECT_SOURCE_DIR}/src/server/request_limiter.cpp)

test_program(cli-tests support cli)
target_link_libraries(cli-tests PRIVATE cli)
add_dependencies(cli-tests tresor)

add_library(fault-injector MODULE faults/injector.cpp)
add_library(shared-mount MODULE faults/shared_mount.cpp)
set_target_properties(fault-injector shared-mount PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(cli-tests fault-injector shared-mount)
