# Fails unless `PROGRAM CASE` succeeds and prints the line RECORDED.
execute_process(COMMAND ${PROGRAM} ${CASE} OUTPUT_VARIABLE seen RESULT_VARIABLE status TIMEOUT 60
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT status STREQUAL "0" OR NOT seen STREQUAL RECORDED)
  message(FATAL_ERROR " recorded  ${RECORDED}\n seen      ${seen}\n status    ${status}")
endif()
