add_executable(bench-tool tool.cpp)
target_link_libraries(bench-tool PRIVATE base duckdb)

add_executable(bench-bank-tool bank_tool.cpp)
target_link_libraries(bench-bank-tool PRIVATE bank)

add_executable(tresor-unchecked unchecked_reads.cpp ${PROJECT_SOURCE_DIR}/src/main.cpp)
target_link_libraries(tresor-unchecked PRIVATE cli)
target_link_options(tresor-unchecked PRIVATE LINKER:--allow-multiple-definition)

add_custom_target(bench-programs DEPENDS bench-tool bench-bank-tool tresor-unchecked)
