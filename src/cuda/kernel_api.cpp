// Launches, and what can be asked and set about a kernel.
#include <ranges>

#include "core/settings.hpp"
#include "cuda/context.hpp"
#include "cuda/kernels.hpp"
#include "runtime/module_state.hpp"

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

KernelAttributes attributes_of(const void* function) {
  return current_device().attributes(kernel_at(function)).value();
}

void launch(const void* function, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
            cudaStream_t stream) {
  const Kernel kernel = kernel_at(function);
  const LaunchConfig config{grid, block, shared_bytes};
  if (logs(LogLevel::Debug)) log(LogLevel::Debug, describe_launch(kernel, config));
  if (const std::optional<Stream> queue = unless_captured(stream))
    return queue->launch_untyped(kernel, config, arguments).value();
  cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeKernel);
  node.kernel = {const_cast<void*>(function),
                 grid,
                 block,
                 static_cast<unsigned>(std::min<std::size_t>(shared_bytes, UINT_MAX)),
                 arguments,
                 nullptr};
  capture_node(stream, node);
}

void set_attribute(Device device, const void* function, cudaFuncAttribute attribute, int value) {
  const Kernel kernel = kernel_at(function);
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) return device.allow_shared_bytes(kernel, value).value();
  require(attribute >= cudaFuncAttributePreferredSharedMemoryCarveout && attribute < cudaFuncAttributeMax,
          cudaErrorInvalidValue, "{} is not a cudaFuncAttribute", static_cast<int>(attribute));
  require(attribute == cudaFuncAttributePreferredSharedMemoryCarveout, cudaErrorNotSupported, "there are no clusters");
  require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared, cudaErrorInvalidValue,
          "the carveout is {}, but must be a percentage or -1", value);
  LockedContext()->preferences[ordinal_of(device)].carveouts[function] = value;
}

cudaError_t without_clusters(const char* function) {
  return api(function, [] { throw Refusal(cudaErrorNotSupported, "there are no clusters"); });
}

}  // namespace

Kernel cuda::kernel_at(const void* function) {
  require(function != nullptr, cudaErrorInvalidDeviceFunction, "the kernel is null");
  return Kernel::at(function).value();
}

std::string cuda::describe_launch(const Kernel& kernel, const LaunchConfig& config) {
  const auto& [grid, block, shared_bytes] = config;
  return formatted("{}<<<({}, {}, {}), ({}, {}, {}), {}>>>", kernel.name(), grid.x, grid.y, grid.z, block.x, block.y,
                   block.z, shared_bytes);
}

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
  return api(__func__, [&] { launch(kernel, grid, block, arguments, shared_bytes, stream); });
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
    launch(kernel, grid, block, arguments, shared_bytes, stream);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return api(__func__, [&] {
    const auto& [grid, block, shared_bytes, stream, attributes, count] = pointee(config);
    bool is_cooperative = false;
    std::vector<cudaEvent_t> events;  // Each may be recorded early, and is here recorded when the kernel ends.
    for (const auto& [id, value] : elements(attributes, count)) {
      check_attribute(id, value);
      is_cooperative |= id == cudaLaunchAttributeCooperative && value.cooperative != 0;
      if (id == cudaLaunchAttributeProgrammaticEvent) events.push_back(value.programmaticEvent.event);
      if (id == cudaLaunchAttributeLaunchCompletionEvent) events.push_back(value.launchCompletionEvent.event);
    }
    cudaError_t status = (is_cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel)(
        kernel, grid, block, arguments, shared_bytes, stream);
    for (cudaEvent_t event : events)
      if (status == cudaSuccess) status = cudaEventRecord(event, stream);
    return status;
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

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return api(__func__, [&] { pointee(name) = kernel_at(kernel).state().signature->name; });
}

cudaError_t cudaFuncGetParamInfo(const void* kernel, size_t index, size_t* offset, size_t* bytes) {
  return api(__func__, [&] {
    const abi::Table<abi::Parameter> parameters = kernel_at(kernel).state().signature->parameters;
    require(index < parameters.size, cudaErrorInvalidValue, "the kernel has only {} parameters", parameters.size);
    pointee(offset) = parameters[index].offset;
    if (bytes) *bytes = parameters[index].size;
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return api(__func__, [&] {
    kernel_at(kernel);
    pointee(function) = static_cast<cudaFunction_t>(const_cast<void*>(kernel));
  });
}

cudaError_t cudaGetKernel(cudaKernel_t* handle, const void* kernel) {
  return api(__func__, [&] {
    kernel_at(kernel);
    pointee(handle) = static_cast<cudaKernel_t>(const_cast<void*>(kernel));
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return api(__func__, [&] { set_attribute(current_device(), kernel, attribute, value); });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int device) {
  return api(__func__, [&] { set_attribute(device_at(device), kernel, attribute, value); });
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

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* kernel, int blocks,
                                                      int block_size) {
  return api(__func__, [&] {
    const Limits& limits = current_device().limits();
    const KernelAttributes attributes = attributes_of(kernel);
    const auto fit = [&](std::uint64_t bytes) {
      return std::cmp_greater_equal(blocks_per_multiprocessor(limits, attributes, block_size, bytes), blocks);
    };
    require(blocks > 0 && block_size > 0 && fit(0), cudaErrorInvalidValue,
            "a multiprocessor cannot hold {} blocks of {} threads", blocks, block_size);
    const auto sizes = std::views::iota(0, static_cast<int>(max_dynamic_shared_bytes(limits, attributes)) + 1);
    pointee(shared_bytes) = std::ranges::partition_point(sizes, fit) - sizes.begin() - 1;
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int*, const void*, const cudaLaunchConfig_t*) {
  return without_clusters(__func__);
}

cudaError_t cudaOccupancyMaxActiveClusters(int*, const void*, const cudaLaunchConfig_t*) {
  return without_clusters(__func__);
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
