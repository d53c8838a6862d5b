# The tools look for `include` and `lib` beside `bin`.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

# The public headers use tl::expected, and programs must see the version that the runtime was built with.
get_target_property(expected_folders tl::expected INTERFACE_INCLUDE_DIRECTORIES)
find_file(HEDDLE_EXPECTED_HEADER tl/expected.hpp HINTS ${expected_folders} REQUIRED)
configure_file(${HEDDLE_EXPECTED_HEADER} ${PROJECT_BINARY_DIR}/external/tl/expected.hpp COPYONLY)

# Build systems that look for a CUDA toolkit find this, and so link Heddle's runtime in place of NVIDIA's.
set(toolkit ${PROJECT_BINARY_DIR}/cuda)
file(MAKE_DIRECTORY ${toolkit}/bin ${toolkit}/lib ${toolkit}/nvvm/libdevice)
file(CREATE_LINK ../../bin/heddlecc ${toolkit}/bin/nvcc SYMBOLIC)
file(CREATE_LINK ../include/cuda ${toolkit}/include SYMBOLIC)
file(CREATE_LINK lib ${toolkit}/lib64 SYMBOLIC)
foreach(library cudart cublas curand cusolver cusparse)
  file(CREATE_LINK ../../lib/libheddle.a ${toolkit}/lib/lib${library}_static.a SYMBOLIC)
  # Makefiles often link with a C compiler, which would leave out the libraries that the runtime and kernels need.
  file(CONFIGURE OUTPUT ${toolkit}/lib/lib${library}.so CONTENT "INPUT(libcudart_static.a AS_NEEDED(-lstdc++ -lm))\n")
endforeach()
# CMake 3.25 cannot find a toolkit that lacks nvToolsExt.
foreach(empty cudadevrt cuda nvToolsExt)
  file(CONFIGURE OUTPUT ${toolkit}/lib/lib${empty}.a CONTENT "!<arch>\n")
endforeach()

add_executable(heddlecc heddlecc/main.cpp)
target_compile_definitions(heddlecc PRIVATE HEDDLE_CLANG="${HEDDLE_CLANG}" HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddlecc PRIVATE heddle_frontend)
add_dependencies(heddlecc heddle_static heddle_shared heddle_launch_sites)

add_executable(heddle_tool heddle/calibration.cpp heddle/main.cpp heddle/reports.cpp heddle/run.cpp heddle/under_gdb.cpp)
set_target_properties(heddle_tool PROPERTIES OUTPUT_NAME heddle)
target_compile_definitions(heddle_tool PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_tool PRIVATE heddle heddle_cache CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
add_dependencies(heddle_tool heddlecc)
