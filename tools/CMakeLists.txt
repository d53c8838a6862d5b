# The tools look for `include` and `lib` beside `bin`.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

add_executable(heddlecc heddlecc/main.cpp)
target_compile_definitions(heddlecc PRIVATE HEDDLE_CLANG="${HEDDLE_CLANG}" HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddlecc PRIVATE heddle_frontend)
add_dependencies(heddlecc heddle)

find_package(CLI11 REQUIRED)

add_executable(heddle_tool heddle/main.cpp heddle/run.cpp)
set_target_properties(heddle_tool PROPERTIES OUTPUT_NAME heddle)
target_compile_definitions(heddle_tool PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_tool PRIVATE heddle_cache CLI11::CLI11)
add_dependencies(heddle_tool heddlecc)
