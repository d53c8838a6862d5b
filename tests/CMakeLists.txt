# One folder per layer.
add_subdirectory(compiler)
if(TARGET heddlecc)
  add_subdirectory(tools)
endif()
