# What device code computes.
include(../support/cuda_programs.cmake)

set(flags_native --cpu=native)
set(flags_baseline --cpu=baseline)
set(flags_threads --cpu=baseline --cpu-mode=threads)

set(recorded_sources arithmetic.cu control_flow.cu grid_sync.cu language.cu progress.cu warps.cu)
list(TRANSFORM recorded_sources PREPEND recorded/)
foreach(mode native baseline threads)
  heddle_recorded_cases(device_${mode} RECORDING ${CMAKE_CURRENT_SOURCE_DIR}/recorded/h100.txt
                        SOURCES ${recorded_sources} FLAGS ${flags_${mode}})
endforeach()

# device_test(TOPIC MODE...) runs the GoogleTest program TOPIC_test.cu, built in each mode.
function(device_test topic)
  foreach(mode IN LISTS ARGN)
    heddle_cuda_program(${topic}_${mode} SOURCES ${topic}_test.cu FLAGS ${flags_${mode}}
                        LIBRARIES $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
    add_test(NAME device.${topic}_${mode} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/${topic}_${mode})
  endforeach()
endfunction()

# The baseline fuses no multiply and add, and calls other versions of libm's functions.
device_test(accuracy native baseline)
device_test(exact_arithmetic native)
device_test(collectives native threads)
device_test(headers native)
device_test(libraries native)
device_test(textures native)
