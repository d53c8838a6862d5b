// Stream-ordered allocation, and memory pools.
#include "cuda/context.hpp"
#include "runtime/server.hpp"

using namespace heddle;
using namespace heddle::cuda;
using Origin = Range::Origin;

namespace {

cudaMemLocation on_device(int device) { return {cudaMemLocationTypeDevice, device}; }

Pools::Key key_of(cudaMemLocation location, cudaMemAllocationType type) {
  require(type == cudaMemAllocationTypePinned || type == cudaMemAllocationTypeManaged, cudaErrorInvalidValue,
          "{} is not a type of allocation", static_cast<int>(type));
  require_enumerator(location.type, cudaMemLocationTypeHostNuma);
  require(location.type != cudaMemLocationTypeInvalid || type == cudaMemAllocationTypeManaged, cudaErrorInvalidValue,
          "only managed memory needs no location");
  return {location.type, location.type == cudaMemLocationTypeDevice ? ordinal_of(device_at(location.id)) : 0, type};
}

CUmemPoolHandle_st new_pool(const cudaMemPoolProps& properties) {
  return {properties, device_at(std::get<int>(key_of(properties.location, properties.allocType)))};
}

MemoryKind kind_of(const CUmemPoolHandle_st& pool) {
  if (pool.properties.allocType == cudaMemAllocationTypeManaged) return MemoryKind::Managed;
  return pool.properties.location.type == cudaMemLocationTypeDevice ? MemoryKind::Device : MemoryKind::Pinned;
}

/// The device's cache counts as its default pool's.
std::uint64_t reserved_by(const CUmemPoolHandle_st& pool) {
  return pool.use->now + (pool.is_default ? pool.device.pool_statistics(kind_of(pool)).cached : 0);
}

/// Counts `bytes` against the pool for as long as the result lives. Needs the lock.
std::shared_ptr<const void> charge(const CUmemPoolHandle_st& pool, std::size_t bytes) {
  const std::uint64_t limit = pool.properties.maxSize;
  require(!pool.is_imported, cudaErrorInvalidValue, "only the process that made a pool can allocate from it");
  require(limit == 0 || bytes <= limit - pool.use->now, cudaErrorMemoryAllocation,
          "{} bytes more would take the pool past its maximum of {}", bytes, limit);
  pool.use->now += bytes;
  return {nullptr, [use = pool.use, bytes](const void*) { use->now -= bytes; }};
}

void* capture_allocation(std::size_t bytes, const cudaMemPoolProps& properties, cudaStream_t stream) {
  if (bytes == 0) return nullptr;
  cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeMemAlloc);
  node.alloc = {properties, nullptr, 0, bytes, nullptr};
  node.alloc.poolProps.handleTypes = cudaMemHandleTypeNone;
  capture_node(stream, node);
  return node.alloc.dptr;
}

/// Null if there is none of that size.
void* reuse_spare(std::size_t bytes, cudaStream_t stream) {
  const LockedContext context;
  std::vector<Spare>& spares = context->pools.spares;
  if (spares.empty() || !context->pools.chosen.empty()) return nullptr;
  const std::optional<Stream> queue = context->streams.unless_captured(stream, current_device());
  const auto spare = std::ranges::find_if(
      spares, [&](const Spare& each) { return each.range().bytes == bytes && each.stream == queue; });
  if (spare == spares.end() || !queue->device().check()) return nullptr;
  const Range& range = spare->range();
  CUmemPoolHandle_st::Use& use = *range.pool->use;
  if (const std::uint64_t now = use.now += bytes; now > use.most) use.most = now;
  context->allocations.put_back(std::move(spare->entry));
  spares.erase(spare);
  return range.start;
}

bool keep_as_spare(void* pointer, cudaStream_t stream) {
  const LockedContext context;
  std::optional<Stream> queue = context->streams.unless_captured(stream, current_device());
  if (!queue || context->pools.spares.size() == Spare::kMost) return false;
  Allocations::Entry entry = context->allocations.take_spare(pointer, ordinal_of(queue->device()));
  if (!entry) return false;
  const Range& range = context->pools.spares.emplace_back(Spare{std::move(*queue), std::move(entry)}).range();
  range.pool->use->now -= range.bytes;
  return true;
}

/// Without a `handle`, the pool is the current one of the stream's device.
void* allocate(std::size_t bytes, std::optional<cudaMemPool_t> handle, cudaStream_t stream) {
  if (void* spare = handle ? nullptr : reuse_spare(bytes, stream)) return spare;
  release_spares();
  std::optional<LockedContext> context(std::in_place);
  const Device device = (*context)->streams.find(stream, current_device()).stream.device();
  Pools& pools = (*context)->pools;
  const std::shared_ptr<CUmemPoolHandle_st> pool = pools.handles.at(
      handle ? *handle : pools.current_for(on_device(ordinal_of(device)), cudaMemAllocationTypePinned));
  const std::optional<Stream> queue = (*context)->streams.unless_captured(stream, current_device());
  const std::shared_ptr<const void> account = queue ? charge(*pool, bytes) : nullptr;
  context.reset();
  if (!queue) return capture_allocation(bytes, pool->properties, stream);

  const MemoryKind kind = kind_of(*pool);
  Buffer<std::byte> buffer =
      (kind == MemoryKind::Device && pool->device == device ? queue->allocate<std::byte>(bytes)
                                                            : pool->device.allocate<std::byte>(bytes, kind))
          .value();
  const Range range{.start = buffer.data(),
                    .bytes = buffer.size(),
                    .origin = origin_of(kind),
                    .device = ordinal_of(pool->device),
                    .held = account,
                    .pool = pool.get(),
                    .may_be_spare = pool->is_default && kind == MemoryKind::Device && bytes <= Spare::kMostBytes &&
                                    !runtime::server_of(pool->device).watches_allocations()};
  context.emplace();
  pool->use->most = std::max(pool->use->most.load(), pool->use->now.load());
  (*context)->allocations.add(range, std::move(buffer));
  return range.start;
}

void free_in_order(void* pointer, const Stream& queue) {
  if (const std::shared_ptr<GraphMemory> memory = LockedContext()->graphs.memory_at(pointer)) {
    if (!queue.touch(memory->buffer)) queue.synchronize().value();
    return LockedContext()->graphs.free_memory(pointer);
  }
  std::optional<LockedContext> context(std::in_place);
  const std::optional<Range> range = (*context)->allocations.containing(pointer);
  require(range && range->start == pointer && (range->origin == Origin::Device || range->pool), cudaErrorInvalidValue,
          "{} is not the start of a live allocation from a pool or of device memory", pointer);
  auto taken = (*context)->allocations.take(pointer, {range->origin});
  context.reset();
  if (!range->is_shared && queue.touch(taken->second)) return;
  // The device's cache cannot take it over, so it is held until the stream's work has ended.
  const auto held = std::make_shared<decltype(taken)>(std::move(taken));
  if (!queue.call([held](const Result<>&) {})) queue.synchronize().value();
}

template <class Use>
cudaError_t with_pool(const char* function, cudaMemPool_t pool, Use use) {
  return api(function, [&] {
    release_spares();
    use(*LockedContext()->pools.handles.at(pool));
  });
}

void choose(cudaMemLocation location, cudaMemAllocationType type, cudaMemPool_t pool) {
  const LockedContext context;
  const cudaMemPoolProps& own = context->pools.handles.at(pool)->properties;
  require(key_of(own.location, own.allocType) == key_of(location, type), cudaErrorInvalidValue,
          "the pool is for another place or type of memory");
  context->pools.chosen[key_of(location, type)] = pool;
}

}  // namespace

cudaMemPool_t Pools::default_for(cudaMemLocation location, cudaMemAllocationType type) {
  cudaMemPool_t& pool = defaults[key_of(location, type)];
  if (!pool) {
    cudaMemPoolProps properties{};
    properties.allocType = type;
    properties.location = location;
    pool = handles.add(new_pool(properties));
    pool->is_default = true;
  }
  return pool;
}

cudaMemPool_t Pools::current_for(cudaMemLocation location, cudaMemAllocationType type) {
  const auto found = chosen.find(key_of(location, type));
  return found != chosen.end() ? found->second : default_for(location, type);
}

void cuda::release_spares() {
  std::vector<Spare> spares;
  if (const LockedContext context; !context->pools.spares.empty()) {
    spares.swap(context->pools.spares);
    // Dropping an allocation takes it off the accounts again.
    for (const Spare& spare : spares) spare.range().pool->use->now += spare.range().bytes;
  }
  for (const auto& [stream, entry] : spares) {
    if (!stream.touch(entry.mapped().second)) std::ignore = stream.synchronize();
  }
}

void Pools::remove_all_of(Device device) {
  std::erase_if(spares, [&](const Spare& spare) { return spare.stream.device() == device; });
  // An entry is null if its pool could not be made.
  for (auto* pools : {&defaults, &chosen})
    std::erase_if(*pools, [&](const auto& entry) { return !entry.second || entry.second->device == device; });
  handles.remove_if([&](const CUmemPoolHandle_st& pool) { return pool.device == device; });
}

void cuda::grant_access(Device owner, std::span<const cudaMemAccessDesc> accesses) {
  for (const auto& [location, flags] : accesses) {
    require(location.type == cudaMemLocationTypeDevice &&
                (flags == cudaMemAccessFlagsProtNone || flags == cudaMemAccessFlagsProtReadWrite),
            cudaErrorInvalidValue, "access is given to a device, and is either none or to read and write");
    const Device user = device_at(location.id);
    require(user != owner || flags != cudaMemAccessFlagsProtNone, cudaErrorInvalidDevice,
            "a device cannot be kept from its own memory");
    if (user == owner || flags == cudaMemAccessFlagsProtNone) continue;
    require(user.can_access(owner), cudaErrorInvalidDevice, "device {} cannot reach the memory of device {}",
            location.id, ordinal_of(owner));
    user.enable_access(owner).value();
  }
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return api(__func__, [&] {
    pointee(pointer) = nullptr;
    *pointer = allocate(bytes, std::nullopt, stream);
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return api(__func__, [&] {
    pointee(pointer) = nullptr;
    *pointer = allocate(bytes, pool, stream);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return api(__func__, [&] {
    if (keep_as_spare(pointer, stream)) return;
    const std::optional<Stream> queue = unless_captured(stream);
    if (!pointer) return;
    if (queue) return free_in_order(pointer, *queue);
    cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeMemFree);
    node.free = {pointer};
    capture_node(stream, node);
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return api(__func__, [&] {
    cudaMemPool_t& out = pointee(pool);
    const CUmemPoolHandle_st made = new_pool(pointee(properties));
    const bool can_share = made.device.properties().shares_memory && kind_of(made) == MemoryKind::Device;
    require(properties->handleTypes == cudaMemHandleTypeNone ||
                (can_share && properties->handleTypes == cudaMemHandleTypePosixFileDescriptor),
            cudaErrorNotSupported, "this memory cannot be shared through handles of type {}",
            static_cast<int>(properties->handleTypes));
    out = LockedContext()->pools.handles.add(made);
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return api(__func__, [&] {
    const LockedContext context;
    require(!context->pools.handles.at(pool)->is_default, cudaErrorInvalidValue, "a default pool cannot be destroyed");
    std::erase_if(context->pools.chosen, [&](const auto& entry) { return entry.second == pool; });
    context->pools.handles.remove(pool);
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return api(__func__, [&] {
    pointee(pool) = LockedContext()->pools.default_for(on_device(device), cudaMemAllocationTypePinned);
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return api(__func__, [&] {
    pointee(pool) = LockedContext()->pools.current_for(on_device(device), cudaMemAllocationTypePinned);
  });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return api(__func__, [&] { choose(on_device(device), cudaMemAllocationTypePinned, pool); });
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  return api(__func__, [&] { pointee(pool) = LockedContext()->pools.default_for(pointee(location), type); });
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  return api(__func__, [&] { pointee(pool) = LockedContext()->pools.current_for(pointee(location), type); });
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type, cudaMemPool_t pool) {
  return api(__func__, [&] { choose(pointee(location), type, pool); });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes_to_keep) {
  return with_pool(__func__, pool, [&](CUmemPoolHandle_st& own) {
    own.most_reserved = std::max(own.most_reserved, reserved_by(own));
    if (own.use->now + own.device.pool_statistics(kind_of(own)).cached > bytes_to_keep) own.device.trim_pool();
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return with_pool(__func__, pool, [&](CUmemPoolHandle_st& own) {
    require(attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolAttrUsedMemHigh,
            cudaErrorInvalidValue, "{} is not a cudaMemPoolAttr", static_cast<int>(attribute));
    if (attribute < cudaMemPoolAttrReleaseThreshold) {
      pointee(static_cast<int*>(value)) = own.reuse_policies[attribute - cudaMemPoolReuseFollowEventDependencies];
      return;
    }
    const std::uint64_t reserved = reserved_by(own);
    own.most_reserved = std::max({own.most_reserved, reserved, own.use->most.load()});
    const std::uint64_t sizes[] = {own.release_threshold, reserved, own.most_reserved, own.use->now, own.use->most};
    pointee(static_cast<std::uint64_t*>(value)) = sizes[attribute - cudaMemPoolAttrReleaseThreshold];
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return with_pool(__func__, pool, [&](CUmemPoolHandle_st& own) {
    if (attribute >= cudaMemPoolReuseFollowEventDependencies && attribute < cudaMemPoolAttrReleaseThreshold) {
      own.reuse_policies[attribute - cudaMemPoolReuseFollowEventDependencies] = pointee(static_cast<int*>(value)) != 0;
      return;
    }
    const std::uint64_t size = pointee(static_cast<std::uint64_t*>(value));
    const bool is_mark = attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    require(attribute == cudaMemPoolAttrReleaseThreshold || (is_mark && size == 0), cudaErrorInvalidValue,
            "attribute {} cannot be set to {}", static_cast<int>(attribute), size);
    if (attribute == cudaMemPoolAttrReleaseThreshold) own.release_threshold = size;
    if (attribute == cudaMemPoolAttrReservedMemHigh) own.most_reserved = 0;
    if (attribute == cudaMemPoolAttrUsedMemHigh) own.use->most = own.use->now.load();
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool, cudaMemLocation* location) {
  return with_pool(__func__, pool, [&](CUmemPoolHandle_st& own) {
    const bool is_device = pointee(location).type == cudaMemLocationTypeDevice;
    const bool is_owner = is_device && device_at(location->id) == own.device;
    pointee(flags) = is_owner || kind_of(own) != MemoryKind::Device ? cudaMemAccessFlagsProtReadWrite
                     : is_device                                    ? own.access[location->id]
                                                                    : cudaMemAccessFlagsProtNone;
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* accesses, size_t count) {
  return with_pool(__func__, pool, [&](CUmemPoolHandle_st& own) {
    if (kind_of(own) == MemoryKind::Device) grant_access(own.device, elements(accesses, count));
    for (const auto& [location, flags] : elements(accesses, count)) own.access[location.id] = flags;
  });
}
