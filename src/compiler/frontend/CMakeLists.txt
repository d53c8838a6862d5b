add_library(heddle_frontend STATIC command_line.cpp compile_kernels.cpp dependencies.cpp device_bitcode.cpp
                                   device_link.cpp driver.cpp flags.cpp gpu_files.cpp gpu_flags.cpp link.cpp
                                   managed_variables.cpp messages.cpp mpi_wrapper.cpp precompiled_header.cpp
                                   repairs.cpp texture_references.cpp toolchain.cpp translate.cpp words.cpp)
target_include_directories(heddle_frontend SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(heddle_frontend PUBLIC heddle_cache fmt::fmt-header-only Threads::Threads
                                      PRIVATE heddle_gpu_compiler heddle_cpu_compiler LLVM)
