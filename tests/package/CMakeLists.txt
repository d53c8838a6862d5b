# Heddle as other projects get it.
add_executable(package_tests package_test.cpp)
target_include_directories(package_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(package_tests PRIVATE HEDDLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                 HEDDLE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(package_tests PRIVATE -O0)
target_link_libraries(package_tests PRIVATE heddle_cache GTest::gmock GTest::gtest_main)
add_dependencies(package_tests heddle_tool)
gtest_discover_tests(package_tests TEST_PREFIX package. DISCOVERY_TIMEOUT 60)
