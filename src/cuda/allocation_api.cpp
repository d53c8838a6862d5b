// Allocating, freeing and asking about memory.
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;
using Origin = Range::Origin;

namespace {

void* adopt(Buffer<std::byte> buffer, Origin origin, Device device, unsigned flags = 0) {
  const Range range{buffer.data(), buffer.size(), origin, ordinal_of(device), flags};
  LockedContext()->allocations.add(range, std::move(buffer));
  return range.start;
}

void allocate(void** pointer, std::size_t bytes, Origin origin, unsigned flags = 0) {
  pointee(pointer) = nullptr;
  LockedContext()->streams.forbid_during_capture();
  release_spares();
  const MemoryKind kind = origin == Origin::Pinned    ? MemoryKind::Pinned
                          : origin == Origin::Managed ? MemoryKind::Managed
                                                      : MemoryKind::Device;
  const Device device = current_device();
  *pointer = adopt(device.allocate<std::byte>(bytes, kind).value(), origin, device, flags);
}

std::size_t allocate_rows(void** pointer, std::size_t width, std::size_t rows) {
  constexpr std::size_t kPitchAlignment = 512;
  const std::size_t pitch = std::max<std::size_t>(width, detail::round_up(width, kPitchAlignment));
  allocate(pointer, detail::bytes_of(pitch, rows), Origin::Device);
  return pitch;
}

std::pair<Range, Buffer<std::byte>> take(void* pointer, std::initializer_list<Origin> origins) {
  auto taken = LockedContext()->allocations.take(pointer, origins);
  require(taken.has_value(), cudaErrorInvalidValue,
          "{} is not the start of a live allocation of the kind that this function frees", pointer);
  return std::move(*taken);
}

Range range_of_type(const void* pointer, std::size_t bytes, cudaMemoryType type) {
  const std::optional<Range> range = range_containing(pointer);
  require(range && range->type() == type && bytes <= range->bytes_from(pointer), cudaErrorInvalidValue,
          "{} bytes at {} are not within one {} allocation", bytes, pointer,
          type == cudaMemoryTypeManaged ? "managed" : "pinned or registered");
  return *range;
}

/// A GPU may see registered memory at another address than the host does.
void* address_for_kernels(const Range& range, void* pointer) {
  if (range.origin != Origin::Registered || !range.held) return pointer;
  return static_cast<std::byte*>(const_cast<void*>(range.held.get())) +
         (static_cast<std::byte*>(pointer) - range.start);
}

Hints::Bytes bytes_at(const void* pointer, std::size_t bytes) {
  return {static_cast<const std::byte*>(pointer), bytes};
}

/// A `__managed__` variable stays in host memory.
bool can_move(const void* managed) {
  const std::optional<Range> range = range_containing(managed);
  return range && range->origin == Origin::Managed;
}

/// Returns the device that a hint about managed memory names, or nothing for the host.
std::optional<Device> check_hint(const void* pointer, std::size_t bytes, cudaMemLocation location) {
  range_of_type(pointer, bytes, cudaMemoryTypeManaged);
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent,
          cudaErrorInvalidValue, "the location has no valid type");
  return location.type == cudaMemLocationTypeDevice ? std::optional(device_at(location.id)) : std::nullopt;
}

void prefetch(const void* pointer, std::size_t bytes, cudaMemLocation location, cudaStream_t stream) {
  const std::optional<Device> to = check_hint(pointer, bytes, location);
  if (const std::optional<Stream> queue = unless_captured(stream); queue && can_move(pointer))
    queue->prefetch(bytes_at(pointer, bytes), to).value();
  LockedContext()->allocations.hints.prefetch(bytes_at(pointer, bytes), location);
}

}  // namespace

// Any kernel may be using the memory, so the buffer is dropped only after they have all ended.
void cuda::free_when_idle(void* pointer, std::initializer_list<Origin> origins) {
  LockedContext()->streams.forbid_during_capture();
  if (!pointer) return;
  auto [range, buffer] = take(pointer, origins);
  const Result<> waited = device_at(range.device).synchronize();
  if (!waited && waited.error().find<IoError::WaitInHostFunction>())
    LockedContext()->allocations.add(range, std::move(buffer));
  waited.value();
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return api(__func__, [&] { allocate(pointer, bytes, Origin::Device); });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return api(__func__, [&] {
    std::size_t& out = pointee(pitch);
    out = allocate_rows(pointer, width, height);
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  return api(__func__, [&] {
    pointee(pointer) = {nullptr, 0, extent.width, extent.height};
    pointer->pitch = allocate_rows(&pointer->ptr, extent.width, detail::bytes_of(extent.height, extent.depth));
  });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return api(__func__, [&] {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, cudaErrorInvalidValue,
            "the flags must be cudaMemAttachGlobal or cudaMemAttachHost, not {:#x}", flags);
    allocate(pointer, bytes, Origin::Managed);
  });
}

cudaError_t cudaFree(void* pointer) {
  return api(__func__, [&] {
    const std::optional<Range> range = LockedContext()->allocations.containing(pointer);
    if (!range || range->origin != Origin::Graph) {
      return free_when_idle(pointer,
                            {Origin::Device, Origin::Managed, range && range->pool ? range->origin : Origin::Device});
    }
    LockedContext()->streams.forbid_during_capture();
    device_at(range->device).synchronize().value();
    LockedContext()->graphs.free_memory(pointer);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return api(__func__, [&] { allocate(pointer, bytes, Origin::Pinned); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined);
    allocate(pointer, bytes, Origin::Pinned, flags);
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return api(__func__, [&] { free_when_idle(pointer, {Origin::Pinned}); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return api(__func__, [&] {
    require_flags(
        flags, cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly);
    require(pointer && bytes != 0 && bytes <= PTRDIFF_MAX, cudaErrorInvalidValue, "the range is null or empty");
    const LockedContext context;
    require(!context->allocations.overlaps(pointer, bytes), cudaErrorHostMemoryAlreadyRegistered,
            "{} bytes at {} overlap memory that is already registered or allocated", bytes, pointer);
    context->allocations.add({static_cast<std::byte*>(pointer), bytes, Origin::Registered, ordinal_of(current_device()),
                              flags & (cudaHostRegisterPortable | cudaHostRegisterMapped),
                              current_device().pin({static_cast<std::byte*>(pointer), bytes}).value()});
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return api(__func__, [&] {
    const auto taken = LockedContext()->allocations.take(pointer, {Origin::Registered});
    require(taken.has_value(), cudaErrorHostMemoryNotRegistered, "{} was not given to cudaHostRegister", pointer);
    device_at(taken->first.device).synchronize().value();
  });
}

cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, 0);
    pointee(device_pointer) = address_for_kernels(range_of_type(host_pointer, 1, cudaMemoryTypeHost), host_pointer);
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* host_pointer) {
  return api(__func__,
             [&] { pointee(flags) = range_of_type(host_pointer, 1, cudaMemoryTypeHost).flags | cudaHostAllocMapped; });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api(__func__, [&] {
    void* const address = const_cast<void*>(pointer);
    pointee(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address};
    if (const std::optional<Range> range = range_containing(pointer))
      *attributes = {range->type(), range->device, address_for_kernels(*range, address),
                     range->type() == cudaMemoryTypeDevice ? nullptr : address};
  });
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return api(__func__, [&] {
    release_spares();
    if (free_bytes) *free_bytes = current_device().free_bytes();
    if (total_bytes) *total_bytes = current_device().properties().memory_bytes;
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
  return api(__func__, [&] {
    require_flags(flags, 0);
    prefetch(pointer, bytes, location, stream);
  });
}

cudaError_t cudaMemPrefetchBatchAsync(void** pointers, size_t* bytes, size_t count, cudaMemLocation* locations,
                                      size_t* first_ranges, size_t location_count, unsigned long long flags,
                                      cudaStream_t stream) {
  return api(__func__, [&] {
    require_flags(flags, 0);
    const std::span<const std::size_t> firsts = elements(first_ranges, location_count);
    require(!firsts.empty() && firsts.front() == 0 && std::ranges::is_sorted(firsts) && firsts.back() < count,
            cudaErrorInvalidValue, "each range needs a location, and each location a range");
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t location = std::ranges::upper_bound(firsts, i) - firsts.begin() - 1;
      prefetch(elements(pointers, count)[i], elements(bytes, count)[i], elements(locations, location_count)[location],
               stream);
    }
  });
}

// Discarded memory may hold anything, so it keeps what it has.
cudaError_t cudaMemDiscardBatchAsync(void** pointers, size_t* bytes, size_t count, unsigned long long flags,
                                     cudaStream_t stream) {
  return api(__func__, [&] {
    require_flags(flags, 0);
    for (std::size_t i = 0; i < count; ++i)
      range_of_type(elements(pointers, count)[i], elements(bytes, count)[i], cudaMemoryTypeManaged);
    unless_captured(stream);
  });
}

cudaError_t cudaMemDiscardAndPrefetchBatchAsync(void** pointers, size_t* bytes, size_t count,
                                                cudaMemLocation* locations, size_t* first_ranges, size_t location_count,
                                                unsigned long long flags, cudaStream_t stream) {
  return cudaMemPrefetchBatchAsync(pointers, bytes, count, locations, first_ranges, location_count, flags, stream);
}

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location) {
  return api(__func__, [&] {
    require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy, cudaErrorInvalidValue,
            "{} is not a cudaMemoryAdvise", static_cast<int>(advice));
    const bool uses_location = advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy;
    const std::optional<Device> about =
        check_hint(pointer, bytes, uses_location ? location : cudaMemLocation{cudaMemLocationTypeHost, 0});
    LockedContext()->allocations.hints.advise(bytes_at(pointer, bytes), advice, location);
    if (can_move(pointer)) current_device().advise(bytes_at(pointer, bytes), static_cast<MemoryAdvice>(advice), about);
  });
}

cudaError_t cudaMemRangeGetAttribute(void* value, size_t value_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t bytes) {
  return cudaMemRangeGetAttributes(&value, &value_bytes, &attribute, 1, pointer, bytes);
}

cudaError_t cudaMemRangeGetAttributes(void** values, size_t* value_bytes, cudaMemRangeAttribute* attributes,
                                      size_t count, const void* pointer, size_t bytes) {
  return api(__func__, [&] {
    range_of_type(pointer, bytes, cudaMemoryTypeManaged);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t room = elements(value_bytes, count)[i];
      require(room % sizeof(int) == 0, cudaErrorInvalidValue, "{} bytes are not a whole number of ints", room);
      LockedContext()->allocations.hints.query(
          bytes_at(pointer, bytes), elements(attributes, count)[i],
          elements(static_cast<int*>(elements(values, count)[i]), room / sizeof(int)));
    }
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaMemAttachGlobal | cudaMemAttachHost | cudaMemAttachSingle);
    range_of_type(pointer, bytes, cudaMemoryTypeManaged);
    unless_captured(stream);
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return api(__func__, [&] { pointee(pointer) = symbol_memory(symbol).data(); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return api(__func__, [&] { pointee(bytes) = symbol_memory(symbol).size(); });
}
