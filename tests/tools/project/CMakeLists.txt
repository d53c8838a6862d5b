# A build as it would be written for nvcc.
cmake_minimum_required(VERSION 3.25)
project(statistics LANGUAGES C CXX CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_library(reduce SHARED reduce.cu)
target_include_directories(reduce PUBLIC include)

add_executable(statistics main.cpp count.c scale.cu)
set_target_properties(statistics PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_compile_options(statistics PRIVATE -Wall $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -lineinfo>)
target_link_libraries(statistics PRIVATE reduce CUDA::cudart)
