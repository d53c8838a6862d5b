# A quick run of the kernel fuzzer. fuzz.py with no arguments makes a long one.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

set(seed 0)
foreach(isa avx512 avx2 baseline)
  add_test(NAME fuzz.${isa} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py
                                    --compiler $<TARGET_FILE:heddlecc> --cpu ${isa} --seed ${seed} --count 20)
  set_tests_properties(fuzz.${isa} PROPERTIES SKIP_RETURN_CODE 77)
  math(EXPR seed "${seed} + 20")
endforeach()

add_subdirectory(parsers)
