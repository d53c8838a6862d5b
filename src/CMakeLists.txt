# lib/libheddle.a: all that a built program links. Whatever else it uses is header-only or merged in.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# Boost.Context's stack switch, renamed so that it cannot clash with a program's own copy.
set(stack_switch ${CMAKE_CURRENT_BINARY_DIR}/stack_switch.o)
add_custom_command(
  OUTPUT ${stack_switch}
  COMMAND ${CMAKE_LINKER} -r -u make_fcontext -u jump_fcontext $<TARGET_FILE:Boost::context> -o ${stack_switch}
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym make_fcontext=heddle_make_fcontext
          --redefine-sym jump_fcontext=heddle_jump_fcontext ${stack_switch}
  VERBATIM)

add_library(heddle STATIC
  core/background_thread.cpp
  core/backtrace.cpp
  core/cuda_rt_error.cpp
  core/error_debug.cpp
  core/error_json.cpp
  core/error_message.cpp
  core/fork.cpp
  core/format.cpp
  core/os/shared_pages.cpp
  core/os/private_library.cpp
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
  backend/cpu/mapping.cpp
  backend/cpu/nested_work.cpp
  backend/cpu/parallel.cpp
  backend/cpu/quadratic_forms.cpp
  backend/cpu/scheduler.cpp
  backend/cpu/sparse.cpp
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
  runtime/compile.cpp
  runtime/dependencies.cpp
  runtime/device.cpp
  runtime/linked_image.cpp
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
  runtime/tuning/footprint.cpp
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
  cuda/cublas_api.cpp
  cuda/cublas_gemm.cpp
  cuda/curand_api.cpp
  cuda/cusolver_api.cpp
  cuda/cusparse_api.cpp
  cuda/device_api.cpp
  cuda/graph_api.cpp
  cuda/graph_launch_api.cpp
  cuda/graph_node_api.cpp
  cuda/graph_tasks.cpp
  cuda/graphs.cpp
  cuda/hints.cpp
  cuda/images.cpp
  cuda/kernel_api.cpp
  cuda/library_call.cpp
  cuda/nvtx_api.cpp
  cuda/per_thread_api.cpp
  cuda/pool_api.cpp
  cuda/routine.cpp
  cuda/sharing_api.cpp
  cuda/status.cpp
  cuda/stream_api.cpp
  cuda/streams.cpp
  cuda/texture_api.cpp
  cuda/texture_reference_api.cpp
  cuda/unsupported_api.cpp
  $<TARGET_OBJECTS:heddle_cache>
  ${stack_switch})
set_source_files_properties(runtime/compile.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_BUILT_COMPILER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/heddlecc")
set_source_files_properties(backend/cpu/blas_library.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_BUILT_BLAS="${PROJECT_BINARY_DIR}/openblas/libscipy_openblas.so")
set_source_files_properties(backend/cpu/cpu_blas.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(backend/cpu/check/call_site.cpp PROPERTIES COMPILE_DEFINITIONS
                            HEDDLE_SYMBOLIZER="${LLVM_TOOLS_BINARY_DIR}/llvm-symbolizer")
# A program and its shared libraries may each link a copy. With their symbols visible the loader makes them one, so
# that they share the device, its memory and its default stream.
set_target_properties(heddle PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
add_library(heddle::heddle ALIAS heddle)
target_include_directories(heddle PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/cuda
                                  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(heddle SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(heddle PUBLIC cxx_std_20)
target_link_libraries(heddle PUBLIC tl::expected Threads::Threads ${CMAKE_DL_LIBS}
                             PRIVATE Boost::headers nlohmann_json::nlohmann_json)

# lib/libheddle.so: the same, for `-cudart shared`.
file(CONFIGURE OUTPUT no_source.cpp CONTENT "")
add_library(heddle_shared SHARED ${CMAKE_CURRENT_BINARY_DIR}/no_source.cpp)
set_target_properties(heddle_shared PROPERTIES OUTPUT_NAME heddle LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(heddle_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,heddle>)
target_link_options(heddle_shared PRIVATE LINKER:--no-undefined)
