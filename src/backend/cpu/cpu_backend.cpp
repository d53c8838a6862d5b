#include "backend/cpu/cpu_backend.hpp"

#include <unistd.h>

#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/cpu_module.hpp"
#include "backend/cpu/device_printf.hpp"
#include "backend/cpu/host_resources.hpp"
#include "backend/cpu/scheduler.hpp"
#include "core/format.hpp"
#include "core/host_isa.hpp"
#include "core/made_once.hpp"

namespace heddle::cpu {
namespace {

/// What all CPU devices share.
class Machine {
 public:
  explicit Machine(unsigned threads) : scheduler(threads) { measure_free_bytes(); }

  /// The system does not count memory that we have handed out until it is touched, so we count it ourselves.
  std::uint64_t measure_free_bytes() {
    const std::uint64_t available = HostResources().memory().available;
    const std::uint64_t usable = available - available / 16;  // The rest is for the host and for page tables.
    budget_ = std::max(budget_.load(), usable);
    return std::min(usable, unspent());
  }

  bool spend(std::uint64_t bytes) {
    constexpr std::uint64_t kWorthMeasuring = 32 << 20;
    if ((bytes >= kWorthMeasuring || bytes > unspent()) && bytes > measure_free_bytes()) return false;
    spent_ += bytes;
    return true;
  }
  void refund(std::uint64_t bytes) { spent_ -= bytes; }

  /// Huge pages would put element i of every large buffer in the same cache set, so each starts somewhere else.
  std::size_t next_cache_colour() {
    constexpr std::size_t kStep = 35 * backend::kAlignment, kPeriod = 128 << 10;
    return colours_++ * kStep % kPeriod;
  }

  Scheduler scheduler;

 private:
  std::uint64_t unspent() const { return std::max<std::int64_t>(static_cast<std::int64_t>(budget_ - spent_), 0); }

  std::atomic<std::uint64_t> budget_ = 0, spent_ = 0;
  std::atomic<std::size_t> colours_ = 0;
};

/// Rounds up to whole huge pages if at least half of the last is used: one of those is touched faster than the small
/// pages that it replaces.
std::size_t with_last_page_huge(std::size_t bytes) {
  return bytes % Mapping::kHugePage >= Mapping::kHugePage / 2 ? detail::round_up(bytes, Mapping::kHugePage) : bytes;
}

class CpuAllocation final : public backend::Allocation {
 public:
  /// Programs that stray just outside a buffer get away with it on a GPU, so there is a margin on both sides.
  static constexpr std::size_t kMargin = 4096;

  /// `data()` is null if there is not that much memory.
  CpuAllocation(Machine& machine, std::size_t bytes, MemoryKind kind)
      : machine_(machine), offset_(kMargin + machine.next_cache_colour()) {
    const std::size_t margins = offset_ + kMargin, generous = with_last_page_huge(bytes + margins) - margins;
    bytes_ = machine.spend(generous) ? generous : generous != bytes && machine.spend(bytes) ? bytes : 0;
    if (bytes_ == 0) return;
    mapping_.reserve(bytes_ + margins, Mapping::Pages::Huge,
                     kind == MemoryKind::Pinned ? Mapping::Use::HostData : Mapping::Use::DeviceData);
  }
  ~CpuAllocation() override { machine_.refund(bytes_); }

  std::byte* data() const override { return mapping_ ? mapping_.data() + offset_ : nullptr; }

  LaunchResult<os::ShareToken> share(std::span<const std::byte> part) override {
    if (!shared_) {
      auto pages = os::SharedPages::in_place_of({mapping_.data(), mapping_.size()});
      if (!pages) return pages.error();
      shared_ = std::move(*pages);
    }
    return shared_->token(part);
  }

 private:
  Machine& machine_;
  std::size_t bytes_ = 0;  ///< What has been spent on it.
  std::size_t offset_;
  Mapping mapping_;
  std::shared_ptr<const os::SharedPages> shared_;
};

class CpuBackend final : public backend::Backend {
 public:
  CpuBackend(Machine& machine, DeviceProperties properties)
      : machine_(machine), properties_(std::move(properties)), state_(properties_.name) {}

  const DeviceProperties& properties() const override { return properties_; }
  const KernelFault* fault() const override { return state_.fault(); }
  void flush_output() override { cpu::flush_output(); }

  LaunchResult<std::unique_ptr<backend::Allocation>> allocate(std::size_t bytes, MemoryKind kind) override {
    if (checker()) return bytes <= free_bytes() / 2 ? checker()->allocate(bytes, kind) : nullptr;
    auto allocation = std::make_unique<CpuAllocation>(machine_, bytes, kind);
    if (!allocation->data()) return nullptr;
    return allocation;
  }
  std::uint64_t free_bytes() override { return machine_.measure_free_bytes(); }
  LaunchResult<os::SharedRange> open_shared(const os::ShareToken& token) override {
    return os::SharedPages::open(token);
  }
  LaunchResult<std::shared_ptr<const void>> pin(std::span<std::byte> memory) override {
    return checker() ? checker()->allow(memory) : nullptr;
  }
  bool watches_allocations() const override { return checker() != nullptr; }
  std::shared_ptr<const void> open_to_host() override {
    if (!checker()) return nullptr;
    checker()->arena().open();
    return {nullptr, [](const void*) { checker()->arena().close(); }};
  }

  LaunchResult<std::unique_ptr<backend::Module>> load(const abi::Image& image) override { return load_module(image); }

  LaunchResult<std::shared_ptr<backend::Queue>> create_queue(int) override {
    return std::make_shared<CpuQueue>(machine_.scheduler, state_);
  }

  KernelResources kernel_resources() const override { return state_.resources(); }
  LaunchResult<> set_kernel_resources(const KernelResources& resources) override {
    constexpr std::uint64_t kMostStackBytes = 512 << 10;
    if (resources.stack_bytes > kMostStackBytes) return IoError::OutOfBounds{resources.stack_bytes, kMostStackBytes};
    if (resources.heap_bytes > properties_.memory_bytes)
      return IoError::BufferTooBig{resources.heap_bytes, properties_.memory_bytes};
    if (resources.heap_bytes != state_.resources().heap_bytes && state_.heap().was_used())
      return IoError::UnsupportedIoOperation{"a kernel has used the device heap; set its size before the first does"};
    state_.set_resources(resources);
    return {};
  }

  LaunchResult<> reset() override {
    state_.reset();
    return {};
  }

 private:
  Machine& machine_;
  const DeviceProperties properties_;
  DeviceState state_;
};

}  // namespace

std::vector<std::unique_ptr<backend::Backend>> make_devices(const Settings& settings) {
  constexpr const char* kIsaNames[] = {"baseline", "AVX2", "AVX-512"};
  const HostResources host;
  Machine& machine = made_once([&] { return Machine(settings.threads ? *settings.threads : host.cores()); });

  DeviceProperties properties;
  properties.instruction_set = kIsaNames[static_cast<std::size_t>(host_isa())];
  properties.compute_major = 8;
  properties.shares_memory = true;
  properties.multiprocessors = static_cast<int>(machine.scheduler.threads());
  properties.clock_khz = host.clock_khz();
  properties.memory_bytes = host.memory().total;
  properties.l2_cache_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 0L) * properties.multiprocessors;

  const std::string processor = host.processor_name();
  std::vector<std::unique_ptr<backend::Backend>> devices;
  for (unsigned i = 0; i < settings.cpu_devices; ++i) {
    properties.name = settings.cpu_devices == 1 ? "Heddle CPU" : formatted("Heddle CPU {}", i);
    if (!processor.empty()) properties.name += formatted(" ({})", processor);
    devices.push_back(std::make_unique<CpuBackend>(machine, properties));
  }
  return devices;
}

}  // namespace heddle::cpu
