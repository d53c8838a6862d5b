include(../support/cuda_programs.cmake)

# One suite for every back end. tests/nvidia also runs it on the stand-in driver, and the packed run on a GPU.
add_library(backend_suite_tests OBJECT backend_suite.cpp timing_suite.cpp)
target_include_directories(backend_suite_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(backend_suite_tests PRIVATE -O0)
target_link_libraries(backend_suite_tests PRIVATE heddle GTest::gtest)
heddle_cuda_program(backend_suite SOURCES suite_kernels.cu FLAGS --cpu=baseline
                    OBJECTS backend_suite_tests
                    LIBRARIES $<TARGET_FILE:heddle> $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
foreach(threads 1 2 5)
  add_test(NAME runtime.backend_suite_on_${threads}_threads COMMAND ${CMAKE_CURRENT_BINARY_DIR}/backend_suite)
  set_tests_properties(runtime.backend_suite_on_${threads}_threads PROPERTIES TIMEOUT 300
                       ENVIRONMENT "HEDDLE_DEVICE=cpu;HEDDLE_CPU_DEVICES=2;HEDDLE_THREADS=${threads}")
endforeach()

# The core, the errors and the CPU back end, with kernels written in C++.
add_library(hand_written_kernels OBJECT hand_written.cpp)
target_include_directories(hand_written_kernels PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hand_written_kernels PUBLIC heddle)

add_executable(runtime_tests core_test.cpp cpu_backend_test.cpp errors_test.cpp fixture.cpp fork_test.cpp tuning_test.cpp)
set_source_files_properties(tuning_test.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS HEDDLE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/tuning")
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
