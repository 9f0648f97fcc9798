# Bundles the dashboard in web/ and compiles it into the library `assets`.

find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

set(dashboard ${PROJECT_SOURCE_DIR}/web)
set(dashboard_packages ${dashboard}/node_modules/.package-lock.json)
file(GLOB_RECURSE dashboard_sources CONFIGURE_DEPENDS ${dashboard}/src/*)

add_custom_command(
  OUTPUT ${dashboard_packages}
  COMMAND ${NODE} ${NPM} ci --prefer-offline --loglevel=error
  DEPENDS ${dashboard}/package-lock.json
  WORKING_DIRECTORY ${dashboard}
  COMMENT "Installing the dashboard's packages")

add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/assets.cpp
  COMMAND ${NODE} ${dashboard}/bundle.ts ${PROJECT_BINARY_DIR}/assets.cpp
  DEPENDS ${dashboard_packages} ${dashboard}/bundle.ts ${dashboard_sources}
  COMMENT "Bundling the dashboard")

add_library(assets STATIC ${PROJECT_BINARY_DIR}/assets.cpp)
target_include_directories(assets PRIVATE ${PROJECT_SOURCE_DIR}/src)

# cpp-httplib is kept from the layer's other files, whose names it would crowd.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/server/http/http.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
