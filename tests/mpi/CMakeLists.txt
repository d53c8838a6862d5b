# Jobs of several ranks. Those that need Open MPI say that they skipped without it.
include(../support/cuda_programs.cmake)

find_program(HEDDLE_MPICXX NAMES mpicxx.openmpi)
find_program(HEDDLE_MPIRUN NAMES mpirun.openmpi)
set(mpirun "")
if(HEDDLE_MPICXX AND HEDDLE_MPIRUN)
  set(mpirun ${HEDDLE_MPIRUN})
  set(flags -ccbin ${HEDDLE_MPICXX} --cpu=native -O1 -Xcompiler -Wall,-Wextra)
  heddle_cuda_program(halo_exchange SOURCES ${PROJECT_SOURCE_DIR}/examples/mpi/halo_exchange.cu FLAGS ${flags})
  heddle_cuda_program(regression SOURCES ${PROJECT_SOURCE_DIR}/examples/mpi/regression.cpp FLAGS ${flags})
  heddle_cuda_program(ranks SOURCES ranks.cu FLAGS ${flags})
  heddle_cuda_program(checked_ranks SOURCES ranks.cu FLAGS ${flags} --check)
endif()

add_executable(mpi_tests mpi_test.cpp)
target_include_directories(mpi_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(
  mpi_tests PRIVATE HEDDLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HEDDLE_BINARY_DIR="${PROJECT_BINARY_DIR}"
                    HEDDLE_MPIRUN="${mpirun}" HEDDLE_STAND_IN="$<TARGET_FILE:stand_in_driver>")
target_compile_options(mpi_tests PRIVATE -O0)
target_link_libraries(mpi_tests PRIVATE heddle heddle_cache heddle_frontend GTest::gmock GTest::gtest_main)
add_dependencies(mpi_tests heddle_tool stand_in_driver situations_program)
gtest_discover_tests(mpi_tests TEST_PREFIX mpi. DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
