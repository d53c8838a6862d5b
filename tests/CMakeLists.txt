# One folder per layer.
add_subdirectory(compiler)
add_subdirectory(tools)
