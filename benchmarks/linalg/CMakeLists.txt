# beside_peers.py loads it, so that Heddle and its peers are timed in turn, in one process, on the same memory.
add_library(linalg_benchmark MODULE operations.cpp)
target_link_libraries(linalg_benchmark PRIVATE heddle)

add_executable(dispatch_benchmark dispatch_benchmark.cpp)
target_include_directories(dispatch_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(dispatch_benchmark PRIVATE heddle benchmark::benchmark_main)
