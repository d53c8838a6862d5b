# Source to kernel image. The only code that links LLVM.
add_subdirectory(device_library)
add_subdirectory(plugin)

add_library(
  heddle_cpu_compiler STATIC
  check/bounds.cpp
  check/instrument.cpp
  check/meetings.cpp
  check/races.cpp
  check/sites.cpp
  cpu_compiler.cpp
  debug/describe_variables.cpp
  debug/lower_for_debugger.cpp
  debug/match_optimised.cpp
  debug/own_code.cpp
  emit/bind_context.cpp
  emit/emit.cpp
  emit/expand_arithmetic.cpp
  emit/image_tables.cpp
  emit/machine.cpp
  emit/lower_masked_stores.cpp
  emit/sink_gather_addresses.cpp
  emit/skip_idle_atomics.cpp
  emit/thread_mode.cpp
  emit/variant.cpp
  emit/vector_mode.cpp
  emit/widen_masks.cpp
  ir/aggregates.cpp
  ir/call_graph.cpp
  ir/flow.cpp
  ir/launch_hints.cpp
  ir/llvm_passes.cpp
  ir/primitive.cpp
  ir/source_location.cpp
  ir/target.cpp
  lower/arguments.cpp
  lower/arithmetic.cpp
  lower/inlining.cpp
  lower/link_library.cpp
  lower/lower.cpp
  lower/math_calls.cpp
  lower/memory_operations.cpp
  lower/unsupported.cpp
  lower/variables.cpp
  ptx/comparison.cpp
  ptx/control.cpp
  ptx/floating.cpp
  ptx/inline_ptx.cpp
  ptx/integer.cpp
  ptx/memory.cpp
  ptx/registers.cpp
  ptx/step.cpp
  ptx/syntax.cpp
  ptx/video.cpp
  simt/argument_test.cpp
  simt/broken_rows.cpp
  simt/choose_lanes.cpp
  simt/divergence.cpp
  simt/divide_once.cpp
  simt/exclusive_memory.cpp
  simt/find_tallies.cpp
  simt/fix_distances.cpp
  simt/frame.cpp
  simt/gang_values.cpp
  simt/gather_address.cpp
  simt/interleave_loops.cpp
  simt/lane_loop.cpp
  simt/lane_pattern.cpp
  simt/lane_tests.cpp
  simt/linear_address.cpp
  simt/loop_step.cpp
  simt/merge_fields.cpp
  simt/narrow_indices.cpp
  simt/plan_kernel.cpp
  simt/polling.cpp
  simt/prefetch_rows.cpp
  simt/private_arrays.cpp
  simt/pure_parts.cpp
  simt/region_tree.cpp
  simt/schedule_gangs.cpp
  simt/serialise.cpp
  simt/shape.cpp
  simt/slow_spots.cpp
  simt/split_barriers.cpp
  simt/streaming_stores.cpp
  simt/tally_table.cpp
  simt/traits.cpp
  simt/unroll_runs.cpp
  simt/vectors.cpp
  simt/warp_totals.cpp
  simt/widen_atomics.cpp
  simt/widen_calls.cpp
  simt/widen_checks.cpp
  simt/widen_memory.cpp
  simt/widen_patterns.cpp
  simt/widen_region.cpp
  simt/widen_structs.cpp
  simt/widen_warp.cpp)
target_include_directories(heddle_cpu_compiler PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(heddle_cpu_compiler SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(heddle_cpu_compiler PUBLIC LLVM tl::expected PRIVATE heddle_device_library Threads::Threads)
target_precompile_headers(heddle_cpu_compiler PRIVATE ir/llvm.hpp)
# Nearly all of a compilation's time is spent inside LLVM, and -O1 builds our passes much sooner.
target_compile_options(heddle_cpu_compiler PRIVATE $<$<CONFIG:Release>:-O1>)

add_library(heddle_gpu_compiler STATIC gpu/arithmetic.cpp gpu/gpu_compiler.cpp gpu/grid_sync.cpp gpu/memory_model.cpp
                                       gpu/prepare.cpp)
target_link_libraries(heddle_gpu_compiler PRIVATE heddle_cpu_compiler)
target_precompile_headers(heddle_gpu_compiler REUSE_FROM heddle_cpu_compiler)
target_compile_options(heddle_gpu_compiler PRIVATE $<$<CONFIG:Release>:-O1>)
