add_executable(compiler_tests divergence_test.cpp scalar_passes_test.cpp)
target_link_libraries(compiler_tests PRIVATE heddle_cpu_compiler GTest::gtest_main)
target_compile_options(compiler_tests PRIVATE -O0)
gtest_discover_tests(compiler_tests TEST_PREFIX compiler.)
