include(../../tests/support/cuda_programs.cmake)

add_executable(runtime_benchmark runtime_benchmark.cpp)
target_link_libraries(runtime_benchmark PRIVATE hand_written_kernels benchmark::benchmark_main)

set(with_benchmark FLAGS -O2 --cpu=native --gpu=none --extended-lambda
                   LIBRARIES $<TARGET_FILE:benchmark::benchmark_main> $<TARGET_FILE:benchmark::benchmark>)
heddle_cuda_program(api_benchmark SOURCES api_benchmark.cu device_benchmark.cu ${with_benchmark})
if(EXISTS ${PROJECT_BINARY_DIR}/cccl/cccl.txt)
  heddle_cuda_program(thrust_benchmark SOURCES thrust_benchmark.cu ${with_benchmark})
  set_target_properties(thrust_benchmark_program PROPERTIES EXCLUDE_FROM_ALL ON) # It takes long to compile.
endif()

heddle_cuda_program(one_launch SOURCES one_launch.cu)
add_executable(start_benchmark start_benchmark.cpp)
target_compile_definitions(
  start_benchmark PRIVATE HEDDLE_TOOL="$<TARGET_FILE:heddle_tool>" HEDDLE_ONE_LAUNCH="${CMAKE_CURRENT_BINARY_DIR}/one_launch"
                          HEDDLE_ONE_LAUNCH_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/one_launch.cu")
target_link_libraries(start_benchmark PRIVATE heddle heddle_cache benchmark::benchmark_main)
add_dependencies(start_benchmark heddle_tool one_launch_program)
