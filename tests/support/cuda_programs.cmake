# Test programs written in CUDA, built with heddlecc as a user would build them.
include_guard()

# heddle_cuda_program(NAME SOURCES file... [FLAGS flag...] [OBJECTS object_library] [LIBRARIES file...])
# builds ${CMAKE_CURRENT_BINARY_DIR}/NAME. One that uses the runtime's internals needs $<TARGET_FILE:heddle> in LIBRARIES.
function(heddle_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OBJECTS" "SOURCES;FLAGS;LIBRARIES")
  set(objects)
  if(arg_OBJECTS)
    set(objects $<TARGET_OBJECTS:${arg_OBJECTS}>)
  endif()
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${name}.${stem}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND heddlecc -std=c++20 -I${PROJECT_SOURCE_DIR}/tests ${arg_FLAGS} -MD -MF ${object}.d -MT ${object}
              -c ${source} -o ${object}
      DEPENDS heddlecc ${source}
      DEPFILE ${object}.d
      COMMENT "Building CUDA object ${object}"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  add_custom_command(OUTPUT ${name} COMMAND heddlecc ${arg_FLAGS} ${objects} ${arg_LIBRARIES} -o ${name}
                     DEPENDS heddlecc heddle_static ${arg_OBJECTS} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_program ALL DEPENDS ${name})
endfunction()

# heddle_recorded_cases(NAME RECORDING file SOURCES file... [FLAGS flag...] [PENDING case...])
#
# Builds a program of the cases in SOURCES (see cases.hpp). Each line `case: output` of the recording becomes the test
# NAME.case, which runs in a process of its own and must print just that line. PENDING cases are reported as not run.
function(heddle_recorded_cases name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RECORDING" "SOURCES;FLAGS;PENDING")
  heddle_cuda_program(${name} SOURCES ${arg_SOURCES} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cases.cpp FLAGS ${arg_FLAGS})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arg_RECORDING})
  file(STRINGS ${arg_RECORDING} lines REGEX "^[a-z0-9_]+:")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "^[a-z0-9_]+" case "${line}")
    add_test(NAME ${name}.${case}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=${CMAKE_CURRENT_BINARY_DIR}/${name} -DCASE=${case} "-DRECORDED=${line}"
                     -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/replay_case.cmake)
    if(case IN_LIST arg_PENDING)
      set_tests_properties(${name}.${case} PROPERTIES DISABLED ON)
    endif()
  endforeach()
endfunction()
