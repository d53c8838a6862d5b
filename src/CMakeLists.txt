# The runtime. The target `heddle` has its internal symbols too, for the tools and tests. Programs link one of the two
# libraries at the end of this file. Whatever else it uses is header-only.

add_library(heddle STATIC
  core/background_thread.cpp
  core/backtrace.cpp
  core/cuda_rt_error.cpp
  core/error_debug.cpp
  core/error_json.cpp
  core/error_message.cpp
  core/fork.cpp
  core/format.cpp
  core/os/home.cpp
  core/os/shared_pages.cpp
  core/os/private_library.cpp
  core/rank.cpp
  core/settings.cpp
  core/symbol_name.cpp
  backend/discover.cpp
  backend/cpu/blas_library.cpp
  backend/cpu/block_threads.cpp
  backend/cpu/check/arena.cpp
  backend/cpu/check/call_site.cpp
  backend/cpu/check/checker.cpp
  backend/cpu/check/findings.cpp
  backend/cpu/cpu_backend.cpp
  backend/cpu/cpu_blas.cpp
  backend/cpu/cpu_module.cpp
  backend/cpu/cpu_queue.cpp
  backend/cpu/debugger.cpp
  backend/cpu/device_heap.cpp
  backend/cpu/device_printf.cpp
  backend/cpu/executor.cpp
  backend/cpu/fault_handler.cpp
  backend/cpu/host_resources.cpp
  backend/cpu/host_thread.cpp
  backend/cpu/mapping.cpp
  backend/cpu/nested_work.cpp
  backend/cpu/parallel.cpp
  backend/cpu/quadratic_forms.cpp
  backend/cpu/scheduler.cpp
  backend/cpu/sparse.cpp
  backend/cpu/stack_switch.cpp
  backend/cpu/transfer.cpp
  backend/nvidia/context.cpp
  backend/nvidia/driver.cpp
  backend/nvidia/gpu_backend.cpp
  backend/nvidia/gpu_blas.cpp
  backend/nvidia/gpu_module.cpp
  backend/nvidia/gpu_queue.cpp
  backend/nvidia/library.cpp
  backend/nvidia/math_library.cpp
  backend/nvidia/nvrtc.cpp
  backend/nvidia/ptx_image.cpp
  backend/nvidia/replayer.cpp
  backend/nvidia/report.cpp
  backend/nvidia/stager.cpp
  backend/nvidia/transfer.cpp
  runtime/busy_queues.cpp
  runtime/compile.cpp
  runtime/dependencies.cpp
  runtime/device.cpp
  runtime/devices.cpp
  runtime/linked_image.cpp
  runtime/loaded_modules.cpp
  runtime/managed_variables.cpp
  runtime/memory_pool.cpp
  runtime/module.cpp
  runtime/plan.cpp
  runtime/profiling/report.cpp
  runtime/profiling/session.cpp
  runtime/profiling/sessions.cpp
  runtime/profiling/tracer.cpp
  runtime/registry.cpp
  runtime/server.cpp
  runtime/shared_event.cpp
  runtime/stream.cpp
  runtime/submission.cpp
  runtime/tuning/footprint.cpp
  runtime/tuning/ledger.cpp
  runtime/tuning/race.cpp
  runtime/tuning/results.cpp
  runtime/tuning/tuner.cpp
  linalg/calibrate.cpp
  linalg/cost_model.cpp
  linalg/dispatch.cpp
  linalg/factorisations.cpp
  linalg/gpu.cpp
  linalg/host_engine.cpp
  linalg/products.cpp
  cuda/allocation_api.cpp
  cuda/allocations.cpp
  cuda/array_api.cpp
  cuda/attributes.cpp
  cuda/capture_api.cpp
  cuda/context.cpp
  cuda/copy_api.cpp
  cuda/device_api.cpp
  cuda/graph_api.cpp
  cuda/graph_launch_api.cpp
  cuda/graph_node_api.cpp
  cuda/graph_tasks.cpp
  cuda/graphs.cpp
  cuda/hints.cpp
  cuda/images.cpp
  cuda/kernel_api.cpp
  cuda/libraries/cublas_api.cpp
  cuda/libraries/cublas_gemm.cpp
  cuda/libraries/cublas_lu.cpp
  cuda/libraries/cublas_matrices.cpp
  cuda/libraries/cublas_vectors.cpp
  cuda/libraries/curand_api.cpp
  cuda/libraries/cusolver_api.cpp
  cuda/libraries/cusparse_api.cpp
  cuda/libraries/library_call.cpp
  cuda/libraries/routine.cpp
  cuda/mpi_api.cpp
  cuda/nvtx_api.cpp
  cuda/per_thread_api.cpp
  cuda/pool_api.cpp
  cuda/sharing_api.cpp
  cuda/status.cpp
  cuda/stream_api.cpp
  cuda/streams.cpp
  cuda/texture_api.cpp
  cuda/texture_reference_api.cpp
  cuda/unsupported_api.cpp
  $<TARGET_OBJECTS:heddle_cache>)
set_source_files_properties(backend/cpu/cpu_blas.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(backend/cpu/check/call_site.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_SYMBOLIZER="${LLVM_TOOLS_BINARY_DIR}/llvm-symbolizer")
set_target_properties(heddle PROPERTIES OUTPUT_NAME heddle_internal CXX_VISIBILITY_PRESET default
                                        VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(heddle PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/cuda
                                  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(heddle SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(heddle PUBLIC cxx_std_20)
target_link_libraries(heddle PUBLIC tl::expected Threads::Threads ${CMAKE_DL_LIBS}
                             PRIVATE Boost::headers nlohmann_json::nlohmann_json)

add_library(heddle_own_home OBJECT core/os/own_home.cpp)
target_include_directories(heddle_own_home PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(heddle INTERFACE $<TARGET_OBJECTS:heddle_own_home>)
add_dependencies(heddle heddle_own_home)

# lib/libheddle.so, for `-cudart shared`. Until 1.0, each minor version has an interface of its own.
set(public_symbols ${CMAKE_CURRENT_SOURCE_DIR}/public_symbols.map)
file(CONFIGURE OUTPUT no_source.cpp CONTENT "")
add_library(heddle_shared SHARED ${CMAKE_CURRENT_BINARY_DIR}/no_source.cpp)
set_target_properties(heddle_shared PROPERTIES OUTPUT_NAME heddle VERSION ${PROJECT_VERSION} LINK_DEPENDS ${public_symbols}
                                               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(heddle_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,heddle>)
target_link_options(heddle_shared PRIVATE LINKER:--no-undefined "SHELL:-Xlinker \"--version-script=${public_symbols}\"")

# lib/libheddle.a is one object, with the same symbols. A program and its shared libraries may each link a copy. Since
# each copy is whole, the loader binds all calls to the first, and they share the device, its memory and its streams.
# The sections stay apart, so that a link can drop those that it does not use.
find_program(HEDDLE_LLD ld.lld PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
add_custom_command(
  OUTPUT heddle.o
  COMMAND ${HEDDLE_LLD} --relocatable --unique --force-group-allocation --whole-archive $<TARGET_FILE:heddle> -o heddle.o
  COMMAND ${CMAKE_NM} --dynamic --defined-only --format=just-symbols $<TARGET_FILE:heddle_shared> > public_symbols.txt
  COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=public_symbols.txt --remove-section=.llvm_addrsig heddle.o
  DEPENDS heddle heddle_shared
  VERBATIM)
add_library(heddle_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/heddle.o)
set_target_properties(heddle_static PROPERTIES OUTPUT_NAME heddle LINKER_LANGUAGE CXX)
