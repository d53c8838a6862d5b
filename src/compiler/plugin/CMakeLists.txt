find_path(HEDDLE_CLANG_INCLUDE_DIR clang/Frontend/FrontendPluginRegistry.h PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH
          REQUIRED)

# Its undefined symbols come from the Clang that loads it.
add_library(heddle_launch_sites MODULE launch_sites.cpp)
target_include_directories(heddle_launch_sites PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(heddle_launch_sites SYSTEM PRIVATE ${HEDDLE_CLANG_INCLUDE_DIR})
target_compile_options(heddle_launch_sites PRIVATE -fno-rtti $<$<CONFIG:Release>:-O1>)
