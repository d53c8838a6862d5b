// Launches, and what can be asked and set about a kernel.
#include "core/settings.hpp"
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

/// What `<<<...>>>` leaves for the kernel's stub. Evaluating the arguments may launch other kernels, so there is a
/// stack of them. It is a ring, because an exception in an argument leaves its entry behind.
struct CallConfiguration {
  Dim3 grid, block;
  std::size_t shared_bytes = 0;
  void* stream = nullptr;
};
constexpr std::size_t kMostNestedCalls = 16;
thread_local CallConfiguration configurations[kMostNestedCalls];
thread_local std::size_t pushed = 0;

Kernel kernel_at(const void* function) {
  require(function != nullptr, cudaErrorInvalidDeviceFunction, "the kernel is null");
  return Kernel::at(function).value();
}

KernelAttributes attributes_of(const void* function) {
  return current_device().attributes(kernel_at(function)).value();
}

void launch(const void* function, const LaunchConfig& config, void** arguments, cudaStream_t stream) {
  const Kernel kernel = kernel_at(function);
  if (logs(LogLevel::Debug)) {
    const auto& [grid, block, shared_bytes] = config;
    log(LogLevel::Debug, formatted("{}<<<({}, {}, {}), ({}, {}, {}), {}>>>", kernel.name(), grid.x, grid.y, grid.z,
                                   block.x, block.y, block.z, shared_bytes));
  }
  target(stream).stream.launch_untyped(kernel, config, arguments).value();
}

}  // namespace

extern "C" unsigned heddle_push_call_configuration(dim3 grid, dim3 block, size_t shared_bytes, void* stream) {
  configurations[pushed++ % kMostNestedCalls] = {
      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream};
  return 0;
}

extern "C" int heddle_pop_call_configuration(dim3* grid, dim3* block, size_t* shared_bytes, void** stream) {
  // The stub launches whatever this returns, so without a configuration it gets one that will be refused.
  const bool missing = pushed == 0;
  const CallConfiguration call = missing ? CallConfiguration{{0}, {0}} : configurations[--pushed % kMostNestedCalls];
  *grid = dim3(call.grid.x, call.grid.y, call.grid.z);
  *block = dim3(call.block.x, call.block.y, call.block.z);
  *shared_bytes = call.shared_bytes;
  *stream = call.stream;
  return missing ? cudaErrorMissingConfiguration : cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return api(__func__, [&] { launch(kernel, {grid, block, shared_bytes}, arguments, stream); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return api(__func__, [&] {
    const DeviceProperties& device = current_device().properties();
    const LaunchConfig config{grid, block, shared_bytes};
    const KernelAttributes attributes = attributes_of(kernel);
    const std::uint64_t resident =
        device.multiprocessors *
        blocks_per_multiprocessor(device.limits, attributes, config.block.volume(), shared_bytes);
    require(validate(config, device.limits, attributes) || config.grid.volume() <= resident,
            cudaErrorCooperativeLaunchTooLarge, "{} blocks are more than the {} that can run at once",
            config.grid.volume(), resident);
    launch(kernel, config, arguments, stream);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return api(__func__, [&] {
    const auto& [grid, block, shared_bytes, stream, attributes, count] = pointee(config);
    require(attributes || count == 0, cudaErrorInvalidValue, "numAttrs is {}, but attrs is null", count);
    bool is_cooperative = false;
    for (const auto& [id, value] : std::span(attributes, count)) {
      is_cooperative |= id == cudaLaunchAttributeCooperative && value.cooperative != 0;
      // A priority is a hint, and leave to overlap the kernel before need not be taken.
      const bool is_harmless = id == cudaLaunchAttributeClusterDimension
                                   ? value.clusterDim.x == 1 && value.clusterDim.y == 1 && value.clusterDim.z == 1
                                   : id == cudaLaunchAttributeIgnore || id == cudaLaunchAttributeCooperative ||
                                         id == cudaLaunchAttributePriority ||
                                         id == cudaLaunchAttributeProgrammaticStreamSerialization;
      require(is_harmless, cudaErrorNotSupported, "launch attribute {} is not supported; launch without it",
              static_cast<int>(id));
    }
    return (is_cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel)(kernel, grid, block, arguments,
                                                                             shared_bytes, stream);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return api(__func__, [&] {
    cudaFuncAttributes& out = pointee(attributes);
    const DeviceProperties& device = current_device().properties();
    const KernelAttributes own = attributes_of(kernel);
    out = {};
    out.sharedSizeBytes = own.static_shared_bytes;
    out.localSizeBytes = own.private_bytes;
    out.maxThreadsPerBlock = static_cast<int>(max_threads_per_block(device.limits, own));
    out.numRegs = static_cast<int>(own.registers);
    out.ptxVersion = 80;  // Every device runs the source as it reads with __CUDA_ARCH__ at 800.
    out.binaryVersion = 10 * device.compute_major + device.compute_minor;
    out.maxDynamicSharedSizeBytes = static_cast<int>(max_dynamic_shared_bytes(device.limits, own));
    const LockedContext context;
    const auto& carveouts = context->preferences[ordinal_of(current_device())].carveouts;
    out.preferredShmemCarveout = carveouts.contains(kernel) ? carveouts.at(kernel) : cudaSharedmemCarveoutDefault;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return api(__func__, [&] {
    const Kernel own = kernel_at(kernel);
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
      return current_device().allow_shared_bytes(own, value).value();
    require(attribute == cudaFuncAttributePreferredSharedMemoryCarveout, cudaErrorInvalidValue,
            "{} is not a cudaFuncAttribute", static_cast<int>(attribute));
    require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared, cudaErrorInvalidValue,
            "the carveout is {}, but must be a percentage or -1", value);
    LockedContext()->preferences[ordinal_of(current_device())].carveouts[kernel] = value;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache config) {
  return api(__func__, [&] {
    kernel_at(kernel);
    require_enumerator(config, cudaFuncCachePreferEqual);
  });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig config) {
  return api(__func__, [&] {
    kernel_at(kernel);
    require_enumerator(config, cudaSharedMemBankSizeEightByte);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block_size,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, block_size, shared_bytes, 0);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int block_size,
                                                                   size_t shared_bytes, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaOccupancyDisableCachingOverride);
    require(block_size > 0, cudaErrorInvalidValue, "the block size is {}, but must be positive", block_size);
    pointee(blocks) = static_cast<int>(
        blocks_per_multiprocessor(current_device().limits(), attributes_of(kernel), block_size, shared_bytes));
  });
}

cudaError_t heddleOccupancyBestBlockSize(int* min_grid_size, int* block_size, const void* kernel,
                                         size_t (*shared_bytes)(int, void*), void* context, int block_size_limit) {
  return api("cudaOccupancyMaxPotentialBlockSize", [&] {
    require(shared_bytes != nullptr, cudaErrorInvalidValue, "the function that gives the shared memory is null");
    const DeviceProperties& device = current_device().properties();
    KernelAttributes attributes = attributes_of(kernel);
    if (block_size_limit > 0)
      attributes.max_threads_per_block = std::min<std::uint64_t>(attributes.max_threads_per_block, block_size_limit);
    const auto shared = [&](std::uint64_t threads) { return shared_bytes(static_cast<int>(threads), context); };
    const std::uint64_t best = best_block_size(device.limits, attributes, shared);
    pointee(block_size) = static_cast<int>(best);
    pointee(min_grid_size) = device.multiprocessors *
                             static_cast<int>(blocks_per_multiprocessor(device.limits, attributes, best, shared(best)));
  });
}
