# What --check finds, and what it leaves alone.
include(../support/cuda_programs.cmake)

set(memory_sources memory_mistakes.cu ../support/cases.cpp)
set(all_sources ${memory_sources} other_mistakes.cu no_mistakes.cu)
heddle_cuda_program(checked_native SOURCES ${all_sources} FLAGS --check --cpu=native -O2)
heddle_cuda_program(checked_threads SOURCES ${all_sources} FLAGS --check --cpu=baseline --cpu-mode=threads)
heddle_cuda_program(checked_memory SOURCES ${memory_sources} FLAGS --check=memory --cpu=baseline)

add_executable(check_tests check_test.cpp)
target_include_directories(check_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(check_tests PRIVATE HEDDLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               HEDDLE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(check_tests PRIVATE -O0)
target_link_libraries(check_tests PRIVATE heddle heddle_cache nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_dependencies(check_tests heddle_tool)
# The tests' names come from the programs' sources.
set_property(TARGET check_tests PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/memory_mistakes.cu
             ${CMAKE_CURRENT_SOURCE_DIR}/other_mistakes.cu ${CMAKE_CURRENT_SOURCE_DIR}/no_mistakes.cu)
gtest_discover_tests(check_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
