#include "backend/nvidia/gpu_backend.hpp"

#include "backend/nvidia/gpu_queue.hpp"
#include "core/format.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::nvidia {
namespace {

using Attribute = cu::DeviceAttribute;

template <class Memory>
class GpuAllocation final : public backend::Allocation {
 public:
  explicit GpuAllocation(Memory memory) : memory_(std::move(memory)) {}
  std::byte* data() const override { return reinterpret_cast<std::byte*>(memory_.get()); }

 private:
  Memory memory_;
};

template <class Memory>
LaunchResult<std::unique_ptr<backend::Allocation>> as_allocation(LaunchResult<Memory> memory) {
  if (memory) return std::make_unique<GpuAllocation<Memory>>(std::move(*memory));
  if (memory.error().template find<LaunchError::OutOfMemory>()) return nullptr;
  return memory.error();
}

Result<DeviceProperties, GpuError> describe(const Driver& driver, cu::Device device) {
  DeviceProperties p;
  p.kind = DeviceKind::Gpu;
  std::array<char, 256> name{};
  HEDDLE_TRY(driver.call(driver.cuDeviceGetName, name.data(), name.size() - 1, device));
  p.name = name.data();
  HEDDLE_TRY(driver.call(driver.cuDeviceTotalMem, &p.memory_bytes, device));

  Result<void, GpuError> all_read;
  const auto read = [&](Attribute attribute) {
    int value = 0;
    if (all_read) all_read = driver.call(driver.cuDeviceGetAttribute, &value, attribute, device);
    return value;
  };
  using enum cu::DeviceAttribute;
  p.compute_major = read(ComputeMajor);
  p.compute_minor = read(ComputeMinor);
  p.instruction_set = formatted("sm_{}{}", p.compute_major, p.compute_minor);
  p.multiprocessors = read(Multiprocessors);
  p.clock_khz = read(ClockRate);
  p.l2_cache_bytes = read(L2CacheBytes);
  Limits& limits = p.limits;
  limits.warp_size = read(WarpSize);
  limits.max_threads_per_block = read(MaxThreadsPerBlock);
  limits.max_block = {read(MaxBlockX), read(MaxBlockY), read(MaxBlockZ)};
  limits.max_grid = {read(MaxGridX), read(MaxGridY), read(MaxGridZ)};
  limits.shared_bytes_per_block = read(SharedBytesPerBlock);
  limits.shared_bytes_per_block_opt_in = read(SharedBytesPerBlockOptIn);
  limits.reserved_shared_bytes_per_block = read(ReservedSharedBytesPerBlock);
  limits.shared_bytes_per_multiprocessor = read(SharedBytesPerMultiprocessor);
  limits.constant_bytes = read(ConstantBytes);
  limits.registers_per_multiprocessor = read(RegistersPerMultiprocessor);
  limits.max_threads_per_multiprocessor = read(MaxThreadsPerMultiprocessor);
  limits.max_blocks_per_multiprocessor = read(MaxBlocksPerMultiprocessor);
  // The runtime API gives its attributes the driver's numbers.
  for (const Attribute attribute :
       {TextureAlignment, KernelTimeout, Integrated, ComputeMode, EccEnabled, PciBus, PciDevice, PciDomain,
        MemoryClockRate, MemoryBusWidth, AsyncEngines, ManagedMemory, HostNativeAtomics, SingleToDoubleRatio,
        PageableMemoryAccess, ConcurrentManagedAccess, HostPointerForRegisteredMemory, DirectManagedAccessFromHost}) {
    p.cuda_attributes.emplace_back(static_cast<int>(attribute), read(attribute));
  }
  const bool has_unified_addresses = read(UnifiedAddressing);
  HEDDLE_TRY(all_read);
  if (has_unified_addresses) return p;
  return GpuError::DriverCallFailed{p.name + " has no unified addressing", CudaRtError::NotSupported};
}

class GpuBackend final : public backend::Backend {
 public:
  GpuBackend(std::shared_ptr<const Driver> driver, cu::Device device, DeviceProperties properties,
             const GpuSettings& settings)
      : driver_(std::move(driver)), device_(device), properties_(std::move(properties)), settings_(settings) {}

  const DeviceProperties& properties() const override { return properties_; }

  const KernelFault* fault() const override {
    const Context* context = current_;
    return context ? context->fault() : nullptr;
  }

  /// The driver prints when it synchronises.
  void flush_output() override {}

  LaunchResult<> wait_for_foreign_work() override {
    Context* context = current_;
    if (!context) return {};
    const LaunchResult<> waited = context->wait_for_all();
    return context->fault() ? LaunchResult<>() : waited;
  }

  LaunchResult<std::unique_ptr<backend::Allocation>> allocate(std::size_t bytes, MemoryKind kind) override {
    HEDDLE_TRY(open());
    auto memory = try_to_allocate(bytes, kind);
    return memory && !*memory && context().release_now() ? try_to_allocate(bytes, kind) : std::move(memory);
  }

  LaunchResult<std::shared_ptr<const void>> pin(std::span<std::byte> memory) override {
    HEDDLE_TRY(open());
    return register_memory(context(), memory);
  }

  std::optional<MemoryRange> memory_at(const void* pointer) override {
    return open() ? range_at(context(), pointer) : std::nullopt;
  }

  LaunchResult<> prefetch(backend::Queue& queue, std::span<const std::byte> memory, const Backend* to) override {
    return static_cast<GpuQueue&>(queue).prefetch(memory, device_of(to));
  }

  void advise(std::span<const std::byte> memory, MemoryAdvice advice, const Backend* about) override {
    if (!open()) return;
    context().status(&Driver::cuMemAdvise, cu::address_of(memory.data()), memory.size(),
                     static_cast<cu::Advice>(advice), device_of(about));
  }

  std::uint64_t free_bytes() override {
    std::size_t free = 0, total = 0;
    return open() && context().call(&Driver::cuMemGetInfo, &free, &total) ? free : 0;
  }

  LaunchResult<std::unique_ptr<backend::Module>> load(const abi::Image& image) override {
    // A context takes much time and memory, so a GPU that has no code to run does not get one.
    const auto binaries = binaries_for(image, properties_);
    if (!binaries) return binaries.error();
    HEDDLE_TRY(open());
    return load_module(context(), image, *binaries);
  }

  LaunchResult<std::shared_ptr<backend::Queue>> create_queue(int priority) override {
    HEDDLE_TRY(open());
    LaunchResult<OwnedStream> stream = create_stream(context(), priority);
    if (!stream) return stream.error();
    return GpuQueue::create(std::move(*stream), stager_, settings_.replay);
  }

  LaunchResult<void*> native_handle() override {
    HEDDLE_TRY(open());
    return context().handle();
  }

  bool can_access(const Backend& peer) const override {
    const auto* gpu = dynamic_cast<const GpuBackend*>(&peer);
    int can = 0;
    return gpu && gpu != this && driver_->call(driver_->cuDeviceCanAccessPeer, &can, device_, gpu->device_) && can;
  }

  LaunchResult<> enable_access(void* peer) override {
    HEDDLE_TRY(open());
    const cu::Status status = context().status(&Driver::cuCtxEnablePeerAccess, static_cast<cu::Context>(peer), 0);
    if (status == cu::Status::PeerAccessAlreadyEnabled) return {};
    return context().checked(&Driver::cuCtxEnablePeerAccess, status);
  }

  KernelResources kernel_resources() const override { return resources_; }

  LaunchResult<> set_kernel_resources(const KernelResources& resources) override {
    for (const auto& [limit, field] : {std::pair{cu::Limit::StackBytes, &KernelResources::stack_bytes},
                                       {cu::Limit::PrintfBytes, &KernelResources::printf_bytes},
                                       {cu::Limit::HeapBytes, &KernelResources::heap_bytes}}) {
      if (resources.*field == resources_.*field) continue;
      HEDDLE_TRY(open());
      HEDDLE_TRY(context().call(&Driver::cuCtxSetLimit, limit, resources.*field));
      resources_.*field = resources.*field;
    }
    return {};
  }

  /// Other libraries keep their memory in the same context, so it is destroyed only if it is of no more use to them.
  LaunchResult<> reset() override {
    if (!current_) return {};
    if (context().is_lost()) {
      HEDDLE_TRY(context().destroy());
      resources_ = {};
    } else {
      // The driver refuses to change a size that a kernel has relied on, which then stays.
      std::ignore = set_kernel_resources({});
    }
    if (!fault()) return {};
    current_ = nullptr;
    return open();  // After a fault the driver may refuse the process a new context.
  }

 private:
  LaunchResult<> open() {
    if (current_) return {};
    LaunchResult<std::shared_ptr<Context>> retained = Context::retain(driver_, device_, properties_.name);
    if (!retained) return retained.error();
    stager_ = std::make_shared<Stager>(*retained, settings_.cores);
    current_ = contexts_.emplace_back(std::move(*retained)).get();
    return {};
  }

  LaunchResult<std::unique_ptr<backend::Allocation>> try_to_allocate(std::size_t bytes, MemoryKind kind) const {
    if (kind == MemoryKind::Device) return as_allocation(DeviceMemory::create(context(), &Driver::cuMemAlloc, bytes));
    if (kind == MemoryKind::Managed) {
      return as_allocation(DeviceMemory::create(context(), &Driver::cuMemAllocManaged, bytes, cu::kAttachGlobal));
    }
    return as_allocation(
        PinnedMemory::create(context(), &Driver::cuMemHostAlloc, bytes, cu::kHostPortable | cu::kHostMapped));
  }

  static cu::Device device_of(const Backend* backend) {
    const auto* gpu = dynamic_cast<const GpuBackend*>(backend);
    return gpu ? gpu->device_ : cu::kHost;
  }

  Context& context() const { return *current_; }

  const std::shared_ptr<const Driver> driver_;
  const cu::Device device_;
  const DeviceProperties properties_;
  const GpuSettings settings_;
  /// Those from before a reset are kept, because callers without the lock may still be reading their faults.
  std::vector<std::shared_ptr<Context>> contexts_;
  std::atomic<Context*> current_ = nullptr;
  std::shared_ptr<Stager> stager_;
  KernelResources resources_;
};

DriverSearch find_driver() {
  if (os::gpus_are_hidden()) {
    return {GpuError::DriverCallFailed{"CUDA_VISIBLE_DEVICES is empty, which hides every GPU", CudaRtError::NoDevice},
            {}};
  }
  return load_driver(candidates_for(LibraryKind::Driver));
}

}  // namespace

Result<std::vector<std::unique_ptr<backend::Backend>>, GpuError> make_devices(
    const std::shared_ptr<const Driver>& driver, const GpuSettings& settings) {
  int count = 0;
  HEDDLE_TRY(driver->call(driver->cuDeviceGetCount, &count));
  std::vector<std::unique_ptr<backend::Backend>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cu::Device device = 0;
    HEDDLE_TRY(driver->call(driver->cuDeviceGet, &device, ordinal));
    Result<DeviceProperties, GpuError> properties = describe(*driver, device);
    if (!properties) return properties.error();
    devices.push_back(std::make_unique<GpuBackend>(driver, device, std::move(*properties), settings));
  }
  return devices;
}

const DriverSearch& process_driver() {
  static const auto* const search = new DriverSearch(find_driver());
  return *search;
}

bool means_no_gpu(const GpuError& error) {
  return error.find<GpuError::DriverLibraryUnavailable>() || error.code() == CudaRtError::NoDevice;
}

}  // namespace heddle::nvidia
