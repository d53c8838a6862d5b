# The soak, and a short run of it. docs/fuzzing.md describes a long one.
include(../support/cuda_programs.cmake)

add_library(soak_objects OBJECT cache_writers.cpp episodes.cpp leaks.cpp main.cpp refusals.cpp)
target_include_directories(soak_objects PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(soak_objects PRIVATE -O0)
target_link_libraries(soak_objects PRIVATE heddle CLI11::CLI11)
heddle_cuda_program(soak SOURCES cpp_jobs.cu cuda_jobs.cu FLAGS --cpu=native OBJECTS soak_objects
                    LIBRARIES $<TARGET_FILE:heddle>
                    -Xlinker=--wrap=mmap,--wrap=munmap,--wrap=mprotect,--wrap=memfd_create,--wrap=write)
add_test(NAME soak.short COMMAND ${CMAKE_CURRENT_BINARY_DIR}/soak --episodes 120)
