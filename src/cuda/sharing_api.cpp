// Memory, pools and events that processes share.
#include <fcntl.h>
#include <unistd.h>

#include <bit>

#include "core/os/files.hpp"
#include "cuda/context.hpp"
#include "runtime/server.hpp"

using namespace heddle;
using namespace heddle::cuda;
using Origin = Range::Origin;

namespace {

/// All that a pool's descriptor holds. Each allocation is shared by a handle of its own, so nothing else has to cross.
constexpr std::string_view kPoolMark = "a Heddle memory pool\n";

os::ShareToken share(void* pointer) {
  const std::optional<View<std::byte>> buffer = LockedContext()->allocations.device_buffer_at(pointer);
  require(buffer.has_value(), cudaErrorInvalidValue, "{} is not the start of an allocation of device memory", pointer);
  // The memory is moved, so no device's kernels may be writing to it.
  for (const Device device : devices()) device.synchronize().value();
  const os::ShareToken token = buffer->region().block->pool.server().share(buffer->region()).value();
  LockedContext()->allocations.mark_shared(pointer);
  return token;
}

void* open(const os::ShareToken& token, Device device, const CUmemPoolHandle_st* pool) {
  const os::SharedRange shared = runtime::server_of(device).open_shared(token).value();
  LockedContext()->allocations.add({.start = shared.memory.data(),
                                    .bytes = shared.memory.size(),
                                    .origin = pool ? Origin::Device : Origin::Opened,
                                    .device = ordinal_of(device),
                                    .held = shared.owner,
                                    .pool = pool,
                                    .is_shared = true});
  return shared.memory.data();
}

void require_descriptor(cudaMemAllocationHandleType type, unsigned flags) {
  require_flags(flags, 0);
  require(type == cudaMemHandleTypePosixFileDescriptor, cudaErrorInvalidValue, "a pool is shared by a file descriptor");
}

}  // namespace

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return api(__func__, [&] {
    cudaIpcMemHandle_t& out = pointee(handle);
    out = std::bit_cast<cudaIpcMemHandle_t>(share(pointer));
  });
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  return api(__func__, [&] {
    pointee(pointer) = nullptr;
    require_flags(flags, cudaIpcMemLazyEnablePeerAccess);
    *pointer = open(std::bit_cast<os::ShareToken>(handle), current_device(), nullptr);
  });
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return api(__func__, [&] {
    require(pointer != nullptr, cudaErrorInvalidValue, "the pointer is null");
    free_when_idle(pointer, {Origin::Opened});
  });
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return api(__func__, [&] {
    const std::shared_ptr<CUevent_st> own = LockedContext()->events.at(event);
    require(own->shared.has_value(), cudaErrorInvalidResourceHandle,
            "the event was made without cudaEventInterprocess");
    pointee(handle) = std::bit_cast<cudaIpcEventHandle_t>(own->shared->token());
  });
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return api(__func__, [&] {
    cudaEvent_t& out = pointee(event);
    CUevent_st opened{current_device(), cudaEventInterprocess | cudaEventDisableTiming,
                      runtime::SharedEvent::open(std::bit_cast<os::ShareToken>(handle)).value()};
    out = LockedContext()->events.add(std::move(opened));
  });
}

cudaError_t cudaMemPoolExportToShareableHandle(void* descriptor, cudaMemPool_t pool, cudaMemAllocationHandleType type,
                                               unsigned flags) {
  return api(__func__, [&] {
    int& out = pointee(static_cast<int*>(descriptor));
    require_descriptor(type, flags);
    require(LockedContext()->pools.handles.at(pool)->properties.handleTypes == type, cudaErrorInvalidValue,
            "the pool was not made to be shared");
    const os::File file = os::File::in_memory("heddle-pool");
    file.write(kPoolMark);
    out = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
    require(out >= 0, cudaErrorOperatingSystem, "the process has no file descriptor to spare");
  });
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* descriptor,
                                                 cudaMemAllocationHandleType type, unsigned flags) {
  return api(__func__, [&] {
    cudaMemPool_t& out = pointee(pool);
    require_descriptor(type, flags);
    std::string text(kPoolMark.size(), ' ');
    const auto number = static_cast<int>(reinterpret_cast<std::intptr_t>(descriptor));
    require(pread(number, text.data(), text.size(), 0) > 0 && text == kPoolMark, cudaErrorInvalidValue,
            "descriptor {} is not that of a pool", number);
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal_of(current_device())};
    out =
        LockedContext()->pools.handles.add({.properties = properties, .device = current_device(), .is_imported = true});
  });
}

cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* handle, void* pointer) {
  return api(__func__, [&] {
    cudaMemPoolPtrExportData& out = pointee(handle);
    out = std::bit_cast<cudaMemPoolPtrExportData>(share(pointer));
  });
}

cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool, cudaMemPoolPtrExportData* handle) {
  return api(__func__, [&] {
    pointee(pointer) = nullptr;
    const std::shared_ptr<CUmemPoolHandle_st> own = LockedContext()->pools.handles.at(pool);
    require(own->is_imported, cudaErrorInvalidValue, "the pool is not one that was imported");
    *pointer = open(std::bit_cast<os::ShareToken>(pointee(handle)), own->device, pool);
  });
}
