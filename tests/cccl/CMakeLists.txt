# Thrust, CUB and libcu++, which scripts/install-cccl puts in the build folder.
include(../support/cuda_programs.cmake)

# CMake projects often ask for relocatable code, for which CCCL takes other paths.
set(flags_kernels -rdc=true)

file(GLOB installed CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/cccl/cccl.txt)
foreach(topic kernels thrust)
  if(installed)
    heddle_cuda_program(cccl_${topic} SOURCES ${topic}_test.cu FLAGS --cpu=native ${flags_${topic}}
                        LIBRARIES $<TARGET_FILE:GTest::gtest_main> $<TARGET_FILE:GTest::gtest>)
    add_test(NAME cccl.${topic} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/cccl_${topic})
  else()
    add_test(NAME cccl.${topic} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: run scripts/install-cccl first")
    set_tests_properties(cccl.${topic} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  endif()
endforeach()
