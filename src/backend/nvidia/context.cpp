#include "backend/nvidia/context.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/symbol_name.hpp"

namespace heddle::nvidia {
namespace {

std::optional<CudaRtError> sticky_code(cu::Status status) {
  if (status <= cu::Status::Success) return std::nullopt;
  const std::optional<CudaRtError> code = from_driver_code(static_cast<std::uint32_t>(status));
  return is_sticky(*code) ? code : std::nullopt;
}

KernelFault::Kind kind_of(CudaRtError code) {
  using Kind = KernelFault::Kind;
  switch (code) {
    case CudaRtError::IllegalAddress:
    case CudaRtError::InvalidAddressSpace:
      return Kind::IllegalAddress;
    case CudaRtError::MisalignedAddress:
      return Kind::MisalignedAddress;
    case CudaRtError::IllegalInstruction:
    case CudaRtError::InvalidPc:
      return Kind::IllegalInstruction;
    case CudaRtError::Assert:
      return Kind::Assertion;
    case CudaRtError::HardwareStackError:
      return Kind::StackOverflow;
    case CudaRtError::LaunchFailure:
      return Kind::Trap;
    default:
      return Kind::DriverFailure;
  }
}

}  // namespace

LaunchResult<std::shared_ptr<Context>> Context::retain(const std::shared_ptr<const Driver>& driver, cu::Device device,
                                                       const std::string& device_name) {
  cu::Context handle = nullptr;
  HEDDLE_TRY(driver->call(driver->cuDevicePrimaryCtxRetain, &handle, device));
  return std::make_shared<Context>(driver, device, device_name, handle);
}

Context::Context(std::shared_ptr<const Driver> driver, cu::Device device, std::string device_name, cu::Context handle)
    : driver_(std::move(driver)), device_(device), device_name_(std::move(device_name)), handle_(handle) {}

Context::~Context() {
  release_now();
  if (!destroyed_) driver_->status(driver_->cuDevicePrimaryCtxRelease, device_);
}

LaunchResult<> Context::destroy() {
  HEDDLE_TRY(driver_->call(driver_->cuDevicePrimaryCtxReset, device_));
  destroyed_ = true;
  driver_->status(driver_->cuDevicePrimaryCtxRelease, device_);
  return {};
}

LaunchError Context::failure(const char* function, cu::Status status, std::string_view context) const {
  if (sticky_code(status)) return IoError::Execution{*fault()};
  GpuError error = driver_->failure(function, status, context);
  if (status == cu::Status::OutOfMemory) return LaunchError::OutOfMemory{error.message(), Backtrace::capture()};
  return error;
}

LaunchResult<> Context::check_driver() const {
  if (is_forked_child()) return failure("", cu::Status::Forked);
  if (shut_down_) return failure("NVIDIA's driver", cu::Status::Deinitialized);
  return {};
}

LaunchResult<> Context::wait(cu::Stream stream, cu::Event event) {
  LaunchResult<> waited = event ? call(&Driver::cuEventSynchronize, event) : call(&Driver::cuStreamSynchronize, stream);
  if (!waited && !lost_ && !call(&Driver::cuStreamSynchronize, stream)) std::ignore = wait_for_all();
  return waited;
}

LaunchResult<> Context::wait_for_all() {
  const std::uint64_t count = ++waits_begun_;
  HEDDLE_TRY(call(&Driver::cuCtxSynchronize));
  // Overwriting a later wait's count only loses a shortcut.
  last_wait_ended_ = count;
  return {};
}

void Context::release_when_idle(std::function<void()> release) {
  if (is_forked_child()) return;
  const std::lock_guard lock(mutex_);
  releases_.push_back(std::move(release));
  if (running_.empty()) release_now();
}

bool Context::release_now() {
  if (is_forked_child()) return false;
  const std::lock_guard lock(mutex_);
  const std::vector<std::function<void()>> due = std::exchange(releases_, {});
  for (const auto& release : due) release();
  return !due.empty();
}

void Context::notice(cu::Status status) {
  if (status == cu::Status::Deinitialized) shut_down_ = true;
  const std::optional<CudaRtError> code = sticky_code(status);
  if (!code) return;
  lost_ = true;
  KernelFault fault;
  fault.kind = kind_of(*code);
  fault.detail = formatted("the driver reports {}", info(*code).driver_name);

  const std::lock_guard lock(mutex_);
  std::vector<std::string> kernels;
  for (const Running& running : running_) {
    std::string name = short_name(running.kernel);
    if (std::ranges::find(kernels, name) == kernels.end()) kernels.push_back(std::move(name));
  }
  fault.kernel = joined(kernels, " or ", std::identity());
  if (kernels.size() > 1) fault.detail += "; run with CUDA_LAUNCH_BLOCKING=1 to learn which kernel it was";
  set_fault(std::move(fault));
}

void Context::abandon_work(const LaunchError& failure) {
  if (shut_down_) return;  // Every later call says that instead.
  KernelFault fault;
  fault.kind = KernelFault::Kind::DriverFailure;
  fault.detail = failure.message();
  const std::lock_guard lock(mutex_);
  set_fault(std::move(fault));
}

void Context::set_fault(KernelFault fault) {
  if (first_fault_) return;
  fault.device = device_name_;
  fault_.store(&first_fault_.emplace(std::move(fault)), std::memory_order_release);
}

void Context::kernel_queued(const void* queue, backend::Position position, const char* kernel) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find_if(
      running_, [&](const Running& running) { return running.queue == queue && running.kernel == kernel; });
  (known == running_.end() ? running_.emplace_back() : *known) = {queue, position, kernel};
}

void Context::queue_reached(const void* queue, backend::Position position) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_,
                [&](const Running& running) { return running.queue == queue && running.position <= position; });
  if (running_.empty() && !releases_.empty()) release_now();
}

LaunchResult<std::shared_ptr<const void>> register_memory(Context& context, std::span<std::byte> memory) {
  const auto register_as = [&](unsigned access) {
    return context.status(&Driver::cuMemHostRegister, memory.data(), memory.size(),
                          cu::kHostPortable | cu::kHostMapped | access);
  };
  // The driver takes pages that the host cannot write only if kernels may not either.
  cu::Status status = register_as(0);
  const bool may_be_read_only = status == cu::Status::InvalidValue || status == cu::Status::OperatingSystem;
  if (may_be_read_only && register_as(cu::kHostReadOnly) == cu::Status::Success) status = cu::Status::Success;
  HEDDLE_TRY(context.checked(&Driver::cuMemHostRegister, status));
  const auto registration = std::make_shared<Owned<void*, &Driver::cuMemHostUnregister>>(context, memory.data());
  cu::Address address = 0;
  HEDDLE_TRY(context.call(&Driver::cuMemHostGetDevicePointer, &address, memory.data(), 0));
  return std::shared_ptr<const void>(registration, reinterpret_cast<const void*>(address));
}

}  // namespace heddle::nvidia
