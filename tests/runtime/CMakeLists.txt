# The core, the CPU back end and the C++ interface, with kernels written in C++.
add_library(hand_written_kernels OBJECT hand_written.cpp)
target_include_directories(hand_written_kernels PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hand_written_kernels PUBLIC heddle)

add_executable(runtime_tests core_test.cpp cpu_backend_test.cpp errors_test.cpp fixture.cpp streams_test.cpp)
target_compile_options(runtime_tests PRIVATE -O1)
target_link_libraries(runtime_tests PRIVATE hand_written_kernels GTest::gtest)
add_dependencies(runtime_tests heddlecc)
gtest_discover_tests(runtime_tests TEST_PREFIX runtime. PROPERTIES TIMEOUT 120)

add_executable(runtime_stress stress.cpp)
target_link_libraries(runtime_stress PRIVATE hand_written_kernels)

# With one thread there are no workers, and five are more than most test machines have cores.
foreach(threads 1 5)
  foreach(program tests stress)
    add_test(NAME runtime.${program}_on_${threads}_threads COMMAND runtime_${program})
    set_tests_properties(runtime.${program}_on_${threads}_threads PROPERTIES ENVIRONMENT HEDDLE_THREADS=${threads}
                                                                             TIMEOUT 300)
  endforeach()
endforeach()

add_test(NAME runtime.manual_quotes_examples
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual_quotes_examples.cmake)
