# The NVIDIA back end and GPU code, as far as they can be tested with no GPU.
include(../support/cuda_programs.cmake)

find_path(HEDDLE_TOOLKIT include/cudaTypedefs.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda NO_DEFAULT_PATH)
set(toolkit "$<$<BOOL:${HEDDLE_TOOLKIT}>:${HEDDLE_TOOLKIT}>")

# It stays out of lib/, where a program might find it.
add_library(stand_in_driver MODULE stand_in/libcuda.cpp)
set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(stand_in_driver PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(stand_in_driver PRIVATE -O0)

heddle_cuda_program(situations SOURCES programs/situations.cu FLAGS --cpu=baseline)
add_executable(two_runtimes programs/two_runtimes.cpp)
add_executable(without_heddlecc programs/without_heddlecc.cpp)
target_link_libraries(without_heddlecc PRIVATE heddle)
set_target_properties(two_runtimes without_heddlecc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(two_runtimes PRIVATE ${CMAKE_DL_LIBS})

foreach(replay off on)
  add_test(NAME nvidia.backend_suite_with_replay_${replay} COMMAND ${PROJECT_BINARY_DIR}/tests/runtime/backend_suite)
  set_tests_properties(
    nvidia.backend_suite_with_replay_${replay} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "HEDDLE_DEVICE=gpu;CUDA_VISIBLE_DEVICES=0;HEDDLE_CUDA_DRIVER=$<TARGET_FILE:stand_in_driver>;HEDDLE_GPU_REPLAY=${replay}")
endforeach()

add_executable(nvidia_tests backend_test.cpp driver_test.cpp situations_test.cpp)
target_compile_definitions(
  nvidia_tests PRIVATE HEDDLE_STAND_IN="$<TARGET_FILE:stand_in_driver>" HEDDLE_TOOLKIT="${toolkit}"
                       HEDDLE_C_COMPILER="${CMAKE_C_COMPILER}"
                       HEDDLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HEDDLE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_include_directories(nvidia_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(nvidia_tests PRIVATE -O0)
target_link_libraries(nvidia_tests PRIVATE heddle GTest::gmock GTest::gtest_main)
add_dependencies(nvidia_tests stand_in_driver heddle_tool situations_program two_runtimes without_heddlecc)
gtest_discover_tests(nvidia_tests TEST_PREFIX nvidia. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)

if(HEDDLE_TOOLKIT)
  add_executable(toolkit_tests toolkit_test.cpp)
  target_compile_definitions(toolkit_tests PRIVATE HEDDLE_TOOLKIT="${toolkit}")
  target_include_directories(toolkit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(toolkit_tests SYSTEM PRIVATE ${HEDDLE_TOOLKIT}/include)
  target_compile_options(toolkit_tests PRIVATE -O0)
  target_link_libraries(toolkit_tests PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
  gtest_discover_tests(toolkit_tests TEST_PREFIX nvidia.)
else()
  add_test(NAME nvidia.Toolkit COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA toolkit is installed")
  set_tests_properties(nvidia.Toolkit PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endif()
