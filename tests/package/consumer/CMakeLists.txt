cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(DEFINED HEDDLE_URL)
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG ${HEDDLE_TAG})
  FetchContent_MakeAvailable(heddle)
else()
  find_package(heddle 0.1 REQUIRED)
endif()

# The library and the program each hold a copy of the runtime.
add_library(kernels SHARED)
heddle_add_cuda_sources(kernels fill.cu value.cu RELOCATABLE FLAGS --cpu=baseline)
target_compile_definitions(kernels PRIVATE "SEVEN=3 + 4")

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE heddle::heddle kernels)
