# Heddle inside another project, through FetchContent or add_subdirectory. It is a build of its own, optimised and by
# Clang, since the project's compiler and flags are not meant for a compiler. The project gets the targets of an
# installed copy.
include(ExternalProject)
include(${CMAKE_CURRENT_LIST_DIR}/heddle-targets.cmake)

find_program(HEDDLE_CLANG clang++-22 PATHS $ENV{XDG_DATA_HOME} $ENV{HOME}/.local/share PATH_SUFFIXES heddle/conda/bin)
if(NOT HEDDLE_CLANG)
  message(FATAL_ERROR "Heddle needs LLVM 22 and a few libraries. To get them, run\n"
                      "  \"${PROJECT_SOURCE_DIR}/scripts/install-tools\"")
endif()
cmake_path(GET HEDDLE_CLANG PARENT_PATH tools)
cmake_path(GET tools PARENT_PATH prefix)

set(home ${PROJECT_BINARY_DIR}/home)
# An imported target's include folders must exist before it is built.
file(MAKE_DIRECTORY ${home}/external)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${home}/include SYMBOLIC)

set(HEDDLE_DOWNLOADS cccl openblas CACHE STRING "Which of cccl and openblas to download from the Python package index")
foreach(library IN LISTS HEDDLE_DOWNLOADS)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-${library} ${home} RESULT_VARIABLE failed)
  if(failed)
    message(WARNING "Heddle carries on without ${library}. HEDDLE_DOWNLOADS lists what it tries to download.")
  endif()
endforeach()

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
if(DEFINED ENV{CMAKE_BUILD_PARALLEL_LEVEL})
  set(cores $ENV{CMAKE_BUILD_PARALLEL_LEVEL})
endif()
ExternalProject_Add(
  heddle_build
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${home}
  CMAKE_CACHE_ARGS -DHEDDLE_BUILD_TESTS:BOOL=OFF -DCMAKE_BUILD_TYPE:STRING=Release
                   -DCMAKE_CONFIGURATION_TYPES:STRING=Release -DCMAKE_C_FLAGS:STRING= -DCMAKE_CXX_FLAGS:STRING=
                   -DCMAKE_C_COMPILER:FILEPATH=${tools}/clang-22 -DCMAKE_CXX_COMPILER:FILEPATH=${HEDDLE_CLANG}
                   -DCMAKE_CXX_COMPILER_LAUNCHER:STRING=${CMAKE_CXX_COMPILER_LAUNCHER}
                   -DCMAKE_PREFIX_PATH:STRING=${prefix} ${CMAKE_PREFIX_PATH}
  BUILD_COMMAND ${CMAKE_COMMAND} -E env --unset=MAKEFLAGS ${CMAKE_COMMAND} --build . --parallel ${cores}
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${home}/bin/heddle ${home}/bin/heddlecc ${home}/lib/libheddle.a ${home}/lib/libheddle.so
  INSTALL_COMMAND ""
  USES_TERMINAL_BUILD ON)

_heddle_import(${home})
foreach(target heddlecc heddle_tool cudart)
  add_dependencies(heddle::${target} heddle_build)
endforeach()
