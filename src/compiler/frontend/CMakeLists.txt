add_library(heddle_frontend STATIC command_line.cpp dependencies.cpp driver.cpp flags.cpp gpu_flags.cpp messages.cpp
                                   precompiled_header.cpp repairs.cpp toolchain.cpp words.cpp)
target_sources(heddle_frontend PRIVATE device_link.cpp gpu_files.cpp managed_variables.cpp mpi_wrapper.cpp
                                       texture_references.cpp)
target_include_directories(heddle_frontend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(heddle_frontend PUBLIC heddle_cache fmt::fmt-header-only Threads::Threads
                                      PRIVATE heddle_gpu_compiler heddle_cpu_compiler LLVM)
