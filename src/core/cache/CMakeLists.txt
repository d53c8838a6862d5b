# Building through the disk cache, with the files and processes that it needs. Both tools and the runtime use it.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(heddle_cache OBJECT cached_build.cpp digest.cpp disk_cache.cpp input_record.cpp ../os/files.cpp
                                ../os/nvidia_files.cpp ../os/subprocess.cpp)
target_include_directories(heddle_cache PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(heddle_cache SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(heddle_cache PUBLIC tl::expected)
