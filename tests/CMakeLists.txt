find_package(GTest CONFIG REQUIRED)

function(test_program name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name} ${sources})
  compile_by_folder(${name} ${sources})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE cli GTest::gmock GTest::gtest_main)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_tests.hpp)
endfunction()

set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS
  "TRESOR_BINARY=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tresor\";TRESOR_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

test_program(unit-tests support unit property)

# These spend their time in the binary, so optimising them would only slow the build.
test_program(cli-tests support cli)
target_compile_options(cli-tests PRIVATE -O0)
add_dependencies(cli-tests tresor)
