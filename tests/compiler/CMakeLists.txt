add_executable(compiler_tests divergence_test.cpp scalar_passes_test.cpp)
target_link_libraries(compiler_tests PRIVATE heddle_cpu_compiler GTest::gtest_main)
target_compile_options(compiler_tests PRIVATE -O0)
gtest_discover_tests(compiler_tests TEST_PREFIX compiler.)

include(../support/cuda_programs.cmake)
foreach(cpu native baseline)
  heddle_cuda_program(lock_step_${cpu} SOURCES atomics_test.cu known_blocks_test.cu lock_step_test.cu 
                      FLAGS --cpu=${cpu} -std=c++20 --extended-lambda
                      LIBRARIES $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
  add_test(NAME compiler.lock_step_${cpu} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/lock_step_${cpu})
endforeach()
