find_package(benchmark REQUIRED)

add_subdirectory(linalg)
add_subdirectory(runtime)

add_executable(compile_benchmark compile_benchmark.cpp)
target_link_libraries(compile_benchmark PRIVATE heddle heddle_cache benchmark::benchmark_main)
add_dependencies(compile_benchmark heddlecc)
