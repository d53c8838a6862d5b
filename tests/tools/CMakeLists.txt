add_executable(tools_tests bad_input_test.cpp build_systems_test.cpp cache_test.cpp compile_test.cpp debugging_test.cpp frontend_test.cpp
                           heddle_test.cpp heddlecc_test.cpp launch_sites_test.cpp programs_test.cpp timing_test.cpp)
target_compile_definitions(tools_tests PRIVATE HEDDLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               HEDDLE_BINARY_DIR="${PROJECT_BINARY_DIR}")
# These tests spend their time in other processes, and build faster unoptimised.
target_compile_options(tools_tests PRIVATE -O0)
target_link_libraries(tools_tests PRIVATE heddle heddle_cache heddle_frontend GTest::gmock GTest::gtest_main)
add_dependencies(tools_tests heddle_tool)
gtest_discover_tests(tools_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
