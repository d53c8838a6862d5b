// Choosing, describing, configuring and resetting devices.
#include <cuda_profiler_api.h>

#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

cudaDeviceProp describe(Device device) {
  const DeviceProperties& own = device.properties();
  const Limits& limits = own.limits;
  cudaDeviceProp p{};
  own.name.copy(p.name, sizeof p.name - 1);
  formatted("Heddle{:010}", ordinal_of(device)).copy(p.uuid.bytes, sizeof p.uuid.bytes);
  p.pciDeviceID = ordinal_of(device);
  p.major = own.compute_major;
  p.minor = own.compute_minor;
  p.multiProcessorCount = own.multiprocessors;
  p.clockRate = own.clock_khz;
  p.totalGlobalMem = own.memory_bytes;
  p.l2CacheSize = own.l2_cache_bytes;

  p.warpSize = limits.warp_size;
  p.maxThreadsPerBlock = limits.max_threads_per_block;
  for (int axis = 0; axis < 3; ++axis) {
    p.maxThreadsDim[axis] = limits.max_block[axis];
    p.maxGridSize[axis] = limits.max_grid[axis];
  }
  p.totalConstMem = limits.constant_bytes;
  p.sharedMemPerBlock = limits.shared_bytes_per_block;
  p.sharedMemPerBlockOptin = limits.shared_bytes_per_block_opt_in;
  p.sharedMemPerMultiprocessor = limits.shared_bytes_per_multiprocessor;
  p.reservedSharedMemPerBlock = limits.reserved_shared_bytes_per_block;
  p.regsPerBlock = p.regsPerMultiprocessor = limits.registers_per_multiprocessor;
  p.maxThreadsPerMultiProcessor = limits.max_threads_per_multiprocessor;
  p.maxBlocksPerMultiProcessor = limits.max_blocks_per_multiprocessor;
  p.memPitch = INT_MAX;
  p.textureAlignment = p.surfaceAlignment = 256;
  describe_image_limits(p);

  // A process cannot find these out, and programs divide by them: they are those of two channels of DDR4-3200.
  p.memoryClockRate = 1'600'000;
  p.memoryBusWidth = 128;

  p.singleToDoublePrecisionPerfRatio = p.asyncEngineCount = 2;
  p.deviceOverlap = p.concurrentKernels = p.cooperativeLaunch = p.globalL1CacheSupported = p.localL1CacheSupported = 1;
  p.unifiedAddressing = p.canMapHostMemory = p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = 1;
  p.managedMemory = p.concurrentManagedAccess = p.directManagedMemAccessFromHost = p.hostNativeAtomicSupported = 1;
  p.memoryPoolsSupported = p.hostRegisterReadOnlySupported = p.ipcEventSupported = 1;
  p.memoryPoolSupportedHandleTypes = own.shares_memory ? cudaMemHandleTypePosixFileDescriptor : cudaMemHandleTypeNone;
  p.deviceNumaId = p.hostNumaId = -1;

  for (const auto& [attribute, value] : own.cuda_attributes) {
#define HEDDLE_ATTRIBUTE(name, field) \
  if (attribute == cudaDevAttr##name) p.field = value;
#include "cuda/device_attributes.def"
#undef HEDDLE_ATTRIBUTE
  }
  return p;
}

std::size_t attribute_of(const cudaDeviceProp& p, cudaDeviceAttr attribute) {
  switch (attribute) {
#define HEDDLE_ATTRIBUTE(name, field) \
  case cudaDevAttr##name:             \
    return p.field;
#include "cuda/device_attributes.def"
#undef HEDDLE_ATTRIBUTE
    case cudaDevAttrMemSyncDomainCount:
    case cudaDevAttrHostMemoryPoolsSupported:
      return 1;
    case cudaDevAttrCanFlushRemoteWrites:
    case cudaDevAttrD3D12CigSupported:
    case cudaDevAttrVulkanCigSupported:
    case cudaDevAttrHostNumaMemoryPoolsSupported:
    case cudaDevAttrOnlyPartialHostNativeAtomicSupported:
      return 0;
    case cudaDevAttrMax:
      break;
  }
  throw Refusal(cudaErrorInvalidValue, formatted("{} is not a known cudaDeviceAttr", static_cast<int>(attribute)));
}

/// Where a limit that only tunes a GPU is kept. Null for the others.
std::size_t* hint_in(Preferences& preferences, cudaLimit limit) {
  if (limit == cudaLimitDevRuntimePendingLaunchCount) return &preferences.pending_launches;
  return limit == cudaLimitMaxL2FetchGranularity ? &preferences.fetch_granularity : nullptr;
}

std::uint64_t& limit_in(KernelResources& resources, cudaLimit limit) {
  require_enumerator(limit, cudaLimitPersistingL2CacheSize);
  require(limit <= cudaLimitMallocHeapSize, cudaErrorUnsupportedLimit,
          "kernels cannot wait for those that they launch");
  if (limit == cudaLimitStackSize) return resources.stack_bytes;
  return limit == cudaLimitPrintfFifoSize ? resources.printf_bytes : resources.heap_bytes;
}

std::string pci_bus_id(Device device) {
  const cudaDeviceProp p = describe(device);
  return formatted("{:04X}:{:02X}:{:02X}.0", p.pciDomainID, p.pciBusID, p.pciDeviceID);
}

void set_flags(Device device, unsigned flags) {
  require_flags(flags, cudaDeviceMask);
  LockedContext()->preferences[ordinal_of(device)].flags = flags | cudaDeviceMapHost;
}

template <class Use>
cudaError_t with_preferences(const char* function, Use use) {
  return api(function, [&] { use(LockedContext()->preferences[ordinal_of(current_device())]); });
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaRuntimeGetVersion(int* version) {
  return api(__func__, [&] { pointee(version) = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return api(__func__, [&] {
    pointee(count) = 0;
    *count = static_cast<int>(devices().size());
  });
}

cudaError_t cudaGetDevice(int* device) {
  return api(__func__, [&] { pointee(device) = ordinal_of(current_device()); });
}

cudaError_t cudaSetDevice(int device) {
  return api(__func__, [&] { set_current_device(device_at(device)); });
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaInitDeviceFlagsAreValid);
    device_at(device).check().value();
    if (flags != 0) set_flags(device_at(device), device_flags);
  });
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return api(__func__, [&] {
    require(count >= 0, cudaErrorInvalidValue, "the count is {}", count);
    for (const int device : elements(devices, count)) device_at(device);
    prefer_device(device_at(count == 0 ? 0 : devices[0]));
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int room, int device) {
  return api(__func__, [&] {
    require(room > 0, cudaErrorInvalidValue, "there is no room for the text");
    std::snprintf(&pointee(text), room, "%s", pci_bus_id(device_at(device)).c_str());
  });
}

// The domain and the function may each be left out.
cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
  return api(__func__, [&] {
    std::vector<long> wanted;
    for (const char* next = &pointee(text);; ++next) {
      char* end = nullptr;
      wanted.push_back(std::strtol(next, &end, 16));
      next = end;
      if (*next != ':') break;
    }
    if (wanted.size() == 2) wanted.insert(wanted.begin(), 0);
    require(wanted.size() == 3, cudaErrorInvalidValue, "\"{}\" is not of the form domain:bus:device.function", text);
    const auto found = std::ranges::find_if(devices(), [&](Device candidate) {
      const cudaDeviceProp p = describe(candidate);
      return wanted == std::vector<long>{p.pciDomainID, p.pciBusID, p.pciDeviceID};
    });
    require(found != devices().end(), cudaErrorInvalidDevice, "no device is at {}", text);
    pointee(device) = ordinal_of(*found);
  });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return api(__func__, [&] {
    const std::pair capability(pointee(wanted).major, wanted->minor);
    const auto found = std::ranges::find_if(devices(), [&](Device candidate) {
      return std::pair(candidate.properties().compute_major, candidate.properties().compute_minor) >= capability;
    });
    pointee(device) = found == devices().end() ? 0 : ordinal_of(*found);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api(__func__, [&] { pointee(properties) = describe(device_at(device)); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api(__func__,
             [&] { pointee(value) = static_cast<int>(attribute_of(describe(device_at(device)), attribute)); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return api(__func__, [&] { set_flags(current_device(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return with_preferences(__func__, [&](const Preferences& preferences) { pointee(flags) = preferences.flags; });
}

cudaError_t cudaDeviceSynchronize() {
  return api(__func__, [] {
    LockedContext()->streams.forbid_during_capture();
    current_device().synchronize().value();
  });
}

cudaError_t cudaDeviceReset() {
  return api(__func__, [] {
    const Device device = current_device();
    device.reset().value();
    const LockedContext context;
    context->streams.remove_all_of(device);
    context->graphs.remove_all_of(device, ordinal_of(device));
    context->pools.remove_all_of(device);
    context->events.remove_if([&](const CUevent_st& event) { return event.device == device; });
    context->allocations.remove_all_of(ordinal_of(device));
    context->images.remove_all_of(ordinal_of(device));
    context->preferences.erase(ordinal_of(device));
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api(__func__, [&] {
    if (limit == cudaLimitPersistingL2CacheSize) return;  // It is clamped to persistingL2CacheMaxSize, which is 0.
    if (const LockedContext context;
        std::size_t* hint = hint_in(context->preferences[ordinal_of(current_device())], limit)) {
      *hint = value;
      return;
    }
    KernelResources resources = current_device().kernel_resources();
    limit_in(resources, limit) = value;
    const LaunchResult<> set = current_device().set_kernel_resources(resources);
    if (!set && set.error().find<IoError::UnsupportedIoOperation>())
      throw Refusal(cudaErrorInvalidValue, set.error().message());
    set.value();
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return api(__func__, [&] {
    pointee(value) = 0;
    if (limit == cudaLimitPersistingL2CacheSize) return;
    if (const LockedContext context;
        const std::size_t* hint = hint_in(context->preferences[ordinal_of(current_device())], limit)) {
      *value = *hint;
      return;
    }
    KernelResources resources = current_device().kernel_resources();
    pointee(value) = limit_in(resources, limit);
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return with_preferences(__func__, [&](Preferences& preferences) {
    require_enumerator(config, cudaFuncCachePreferEqual);
    preferences.cache = config;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return with_preferences(__func__, [&](const Preferences& preferences) { pointee(config) = preferences.cache; });
}

// As on every GPU since Maxwell, the bank size is fixed.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return api(__func__, [&] { require_enumerator(config, cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return api(__func__, [&] { pointee(config) = cudaSharedMemBankSizeFourByte; });
}

// All streams are served in turn, and a range of 0 to 0 is how CUDA says so.
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* bound : {least, greatest})
    if (bound) *bound = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return api(__func__, [&] { pointee(can_access) = device_at(device).can_access(device_at(peer)); });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return with_preferences(__func__, [&](Preferences& preferences) {
    require_flags(flags, 0);
    require(current_device().can_access(device_at(peer)), cudaErrorPeerAccessUnsupported,
            "device {} cannot be a peer of device {}", peer, ordinal_of(current_device()));
    current_device().enable_access(device_at(peer)).value();
    require(preferences.peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled, "device {} is already a peer",
            peer);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return with_preferences(__func__, [&](Preferences& preferences) {
    require(preferences.peers.erase(ordinal_of(device_at(peer))) != 0, cudaErrorPeerAccessNotEnabled,
            "device {} is not a peer", peer);
  });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int device, int peer) {
  return api(__func__, [&] {
    require(device_at(device) != device_at(peer), cudaErrorInvalidDevice, "a device is not its own peer");
    require(attribute >= cudaDevP2PAttrPerformanceRank && attribute <= cudaDevP2PAttrOnlyPartialNativeAtomicSupported,
            cudaErrorInvalidValue, "{} is not a cudaDeviceP2PAttr", static_cast<int>(attribute));
    // Devices whose atomics agree with the host's also agree with each other.
    const bool holds = attribute == cudaDevP2PAttrAccessSupported ||
                       attribute == cudaDevP2PAttrCudaArrayAccessSupported ||
                       (attribute == cudaDevP2PAttrNativeAtomicSupported &&
                        describe(device_at(device)).hostNativeAtomicSupported != 0);
    pointee(value) = holds && device_at(device).can_access(device_at(peer));
  });
}

// No part of the cache is ever set aside.
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }

cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) { return cudaDeviceSetLimit(limit, value); }
cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit limit) { return cudaDeviceGetLimit(value, limit); }
cudaError_t cudaThreadSetCacheConfig(cudaFuncCache config) { return cudaDeviceSetCacheConfig(config); }
cudaError_t cudaThreadGetCacheConfig(cudaFuncCache* config) { return cudaDeviceGetCacheConfig(config); }

cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }
