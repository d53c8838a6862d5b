# Inline PTX on the CPU device.
include(../support/cuda_programs.cmake)

function(ptx_test name topic)
  heddle_cuda_program(ptx_${name} SOURCES ${topic}_test.cu FLAGS ${ARGN}
                      LIBRARIES $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
  add_test(NAME ptx.${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/ptx_${name})
endfunction()

ptx_test(arithmetic arithmetic --cpu=native)
ptx_test(cooperation cooperation --cpu=native)
ptx_test(cooperation_threads cooperation --cpu=baseline --cpu-mode=threads)

target_sources(tools_tests PRIVATE refusal_test.cpp)
