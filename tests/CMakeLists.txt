# One folder per layer.
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(cuda)
add_subdirectory(tools)
add_subdirectory(device)
add_subdirectory(fuzz)
add_subdirectory(ptx)
add_subdirectory(cccl)
