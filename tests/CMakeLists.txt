# One folder per layer.
if(TARGET heddlecc)
  add_subdirectory(tools)
endif()
