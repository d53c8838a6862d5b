# The parsers, on the inputs that are kept; and, on demand, under libFuzzer. docs/fuzzing.md is the guide.
function(add_parser_program name)
  add_executable(${name} ${ARGN} frontend_targets.cpp ptx_target.cpp runtime_targets.cpp targets.cpp)
  target_compile_definitions(${name} PRIVATE HEDDLE_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
  target_link_libraries(${name} PRIVATE heddle_frontend heddle_cpu_compiler heddle)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

add_parser_program(replay_parsers replay.cpp)
file(GLOB kept CONFIGURE_DEPENDS inputs/*.txt)
foreach(file IN LISTS kept)
  cmake_path(GET file STEM target)
  add_test(NAME fuzz.${target} COMMAND replay_parsers ${target})
endforeach()

# Instrumented copies of the parsers come before the libraries, which supply the rest.
set(source ${PROJECT_SOURCE_DIR}/src)
file(GLOB parsers ${source}/compiler/ptx/*.cpp ${source}/core/cache/*.cpp ${source}/core/error_*.cpp)
foreach(file command_line dependencies device_link flags gpu_flags messages repairs toolchain words)
  list(APPEND parsers ${source}/compiler/frontend/${file}.cpp)
endforeach()
add_parser_program(fuzz_parsers EXCLUDE_FROM_ALL libfuzzer.cpp ${parsers} ${source}/backend/nvidia/ptx_image.cpp
                   ${source}/core/symbol_name.cpp ${source}/runtime/tuning/results.cpp)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
target_compile_options(fuzz_parsers PRIVATE ${sanitizers} -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzz_parsers PRIVATE ${sanitizers})
