# CUDA's device functions for the CPU: compiled to NVPTX bitcode here, and linked into kernels by the compiler.
find_program(HEDDLE_LLVM_LINK llvm-link PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)

set(modules)
foreach(name block c_library checks device_runtime double_precision error_function exponential floating_point integer
             narrow powers ptx_async ptx_bits ptx_matrix rounding transcendental trigonometric warp)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  add_custom_command(
    OUTPUT ${name}.bc
    # The code stays scalar, since lanes are for threads, and fuses only where it asks to.
    COMMAND ${HEDDLE_CLANG} -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=${CMAKE_CURRENT_BINARY_DIR}
            --cuda-gpu-arch=sm_80 --cuda-feature=+ptx85 -std=c++20 -Wall -Wextra -O2 -fno-vectorize -fno-slp-vectorize
            -fno-unroll-loops -ffp-contract=off -fno-math-errno -I${PROJECT_SOURCE_DIR}/include/cuda
            -MD -MF ${name}.d -emit-llvm -c ${source} -o ${name}.bc
    DEPENDS ${source}
    DEPFILE ${name}.d
    COMMENT "Building device bitcode ${name}.bc"
    VERBATIM)
  list(APPEND modules ${name}.bc)
endforeach()

set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/device_library.bc)
add_custom_command(OUTPUT ${bitcode} COMMAND ${HEDDLE_LLVM_LINK} ${modules} -o ${bitcode} DEPENDS ${modules} VERBATIM)

add_library(heddle_device_library STATIC bitcode.cpp)
set_source_files_properties(bitcode.cpp PROPERTIES OBJECT_DEPENDS ${bitcode})
target_compile_definitions(heddle_device_library PRIVATE HEDDLE_DEVICE_LIBRARY_BITCODE="${bitcode}")
target_include_directories(heddle_device_library PUBLIC ${PROJECT_SOURCE_DIR}/src)
