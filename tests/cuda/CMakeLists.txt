# The CUDA Runtime API, in programs that heddlecc builds.
include(../support/cuda_programs.cmake)

heddle_recorded_cases(runtime_api RECORDING ${CMAKE_CURRENT_SOURCE_DIR}/h100.txt SOURCES recorded.cu
                      FLAGS --cpu=native)

heddle_cuda_program(api_test SOURCES api_test.cu graphs_test.cu memory_test.cu from_c.c per_thread.cpp FLAGS --cpu=native
                    LIBRARIES $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
add_test(NAME cuda.api COMMAND ${CMAKE_CURRENT_BINARY_DIR}/api_test)
set_tests_properties(cuda.api PROPERTIES ENVIRONMENT "HEDDLE_DEVICE=cpu;HEDDLE_CPU_DEVICES=4" TIMEOUT 120)

heddle_cuda_program(nested_test SOURCES nested_test.cu FLAGS --cpu=native -rdc=true
                    LIBRARIES --cpu=native $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
foreach(threads 1 3)
  add_test(NAME cuda.nested_on_${threads} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/nested_test)
  set_tests_properties(cuda.nested_on_${threads} PROPERTIES ENVIRONMENT "HEDDLE_DEVICE=cpu;HEDDLE_THREADS=${threads}")
endforeach()

heddle_cuda_program(guest SOURCES guest.cu FLAGS --cpu=native)
heddle_cuda_program(shared_guest SOURCES guest.cu FLAGS --cpu=native LIBRARIES -cudart shared)
foreach(program guest shared_guest)
  add_test(NAME cuda.${program} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/${program})
  set_tests_properties(cuda.${program} PROPERTIES ENVIRONMENT HEDDLE_DEVICE=cpu PASS_REGULAR_EXPRESSION
                       "^before: cudaSuccess 102\nin: cudaSuccess 104\nafter: cudaSuccess 106\n$")
endforeach()
add_test(NAME cuda.shared_runtime COMMAND ${CMAKE_READELF} --dynamic ${CMAKE_CURRENT_BINARY_DIR}/shared_guest)
set_tests_properties(cuda.shared_runtime PROPERTIES PASS_REGULAR_EXPRESSION "NEEDED[^\n]*libheddle.so")

# prints(NAME CASE SETTING PATTERN): what the case prints with the setting, on either stream, must match.
function(prints name case setting pattern)
  add_test(NAME cuda.${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/runtime_api ${case})
  set_tests_properties(cuda.${name} PROPERTIES ENVIRONMENT "HEDDLE_DEVICE=cpu;${setting}" PASS_REGULAR_EXPRESSION ${pattern})
endfunction()

prints(log_explains_a_refused_launch grid_y_65536 HEDDLE_LOG=error "cannot launch nothing .*grid.y is 65536")
prints(log_lists_launches block_1024 HEDDLE_LOG=debug "nothing<<<.1, 1, 1., .1024, 1, 1., 0>>>")
prints(a_bad_setting_is_told malloc_zero HEDDLE_THREADS=many "HEDDLE_THREADS is \"many\".*cudaErrorInitializationError")
prints(an_assertion_is_told assert_is_sticky ""
       "recorded.cu:[0-9]+: void fail_assert.int.: block: .0,0,0., thread: .0,0,0. Assertion `v == 0` failed")
