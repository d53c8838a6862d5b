# Linear algebra and CUDA's libraries: on the CPU, and on stand-ins for NVIDIA's driver and libraries.

# It answers to the name of each library. In the second folder, cuSPARSE does not load.
add_library(stand_in_math MODULE stand_in_math.cpp)
set_target_properties(stand_in_math PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                               CXX_VISIBILITY_PRESET default)
target_include_directories(stand_in_math PRIVATE ${PROJECT_SOURCE_DIR}/include/cuda)
target_compile_options(stand_in_math PRIVATE -O1)
foreach(folder whole broken)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  foreach(name libcublas.so.13 libcusolver.so.12 libcurand.so.10)
    file(CREATE_LINK ../libstand_in_math.so ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  endforeach()
endforeach()
file(CREATE_LINK ../libstand_in_math.so ${CMAKE_CURRENT_BINARY_DIR}/whole/libcusparse.so.12 SYMBOLIC)
file(CONFIGURE OUTPUT broken/libcusparse.so.12 CONTENT "Not a library.\n")

# A BLAS that loads, and gives wrong results.
add_library(wrong_blas MODULE wrong_blas.cpp)
set_target_properties(wrong_blas PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} CXX_VISIBILITY_PRESET default)
target_include_directories(wrong_blas PRIVATE ${PROJECT_SOURCE_DIR}/src)

foreach(name operations dispatch libraries)
  add_executable(${name}_tests ${name}_test.cpp)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE heddle GTest::gmock GTest::gtest_main)
  add_dependencies(${name}_tests stand_in_driver stand_in_math wrong_blas)
endforeach()
target_compile_definitions(dispatch_tests PRIVATE HEDDLE_WRONG_BLAS="$<TARGET_FILE:wrong_blas>")

# linalg_test(NAME LIBRARIES SETTINGS COMMAND...) runs with the stand-in driver, and the libraries of that folder.
function(linalg_test name libraries settings)
  add_test(NAME linalg.${name} COMMAND ${ARGN})
  set_property(TEST linalg.${name} PROPERTY ENVIRONMENT
               CUDA_VISIBLE_DEVICES=0 HEDDLE_CUDA_DRIVER=$<TARGET_FILE:stand_in_driver> HEDDLE_CUDA_ROOT=/nonexistent
               LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/${libraries} ${settings})
endfunction()

foreach(threads 1 5)
  linalg_test(operations_on_${threads}_threads whole "HEDDLE_DEVICE=cpu;HEDDLE_THREADS=${threads}" operations_tests)
endforeach()
linalg_test(operations_on_stand_in whole HEDDLE_DEVICE=gpu operations_tests)
linalg_test(dispatch whole HEDDLE_DEVICE=auto dispatch_tests --gtest_filter=-*WithoutCusparse*)
linalg_test(dispatch_without_cusparse broken HEDDLE_DEVICE=auto dispatch_tests --gtest_filter=*WithoutCusparse*)
linalg_test(libraries whole HEDDLE_DEVICE=cpu libraries_tests)
linalg_test(libraries_on_stand_in whole HEDDLE_DEVICE=gpu libraries_tests --gtest_filter=Streams.*)

add_test(NAME linalg.toolkit COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/compare_with_toolkit.py ${CMAKE_CXX_COMPILER}
                                     ${PROJECT_SOURCE_DIR}/include/cuda $<TARGET_FILE:heddle> ${HEDDLE_TOOLKIT})
set_tests_properties(linalg.toolkit PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")

add_executable(logistic_regression ${PROJECT_SOURCE_DIR}/examples/cpp/logistic_regression.cpp)
target_link_libraries(logistic_regression PRIVATE heddle)
linalg_test(example whole HEDDLE_DEVICE=cpu logistic_regression 50000)
linalg_test(example_on_stand_in whole HEDDLE_DEVICE=gpu logistic_regression 20000)
linalg_test(calibrate whole "HEDDLE_DEVICE=auto;HEDDLE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}" heddle_tool calibrate)
set_tests_properties(linalg.calibrate PROPERTIES PASS_REGULAR_EXPRESSION
                     "44/44.*CPU, on.*GFLOPS.*GPU 0: Stand-in GPU 0.*start-up.*Cholesky, n x n +(never|[0-9]+)")
