#include "backend/nvidia/gpu_module.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/cache/digest.hpp"
#include "core/format.hpp"

namespace heddle::nvidia {
namespace {

using OwnedModule = Owned<cu::Module, &Driver::cuModuleUnload, Release::WhenIdle>;

/// Static and dynamic together, without an opt-in.
constexpr std::uint64_t kUsualSharedBytes = 48 << 10;

std::string target_of(const abi::GpuBinary& binary) {
  return formatted("{}_{}", binary.format == abi::GpuFormat::Ptx ? "compute" : "sm", binary.architecture);
}

/// Memory can be registered only once, so the GPUs that load a module share the registration.
LaunchResult<std::shared_ptr<const void>> shared_registration(Context& context, std::span<std::byte> memory) {
  static std::mutex mutex;
  static auto& registrations = *new std::map<const void*, std::weak_ptr<const void>>;
  const std::lock_guard lock(mutex);
  std::erase_if(registrations, [](const auto& entry) { return entry.second.expired(); });
  if (std::shared_ptr<const void> known = registrations[memory.data()].lock()) return known;
  LaunchResult<std::shared_ptr<const void>> registered = register_memory(context, memory);
  if (registered) registrations[memory.data()] = *registered;
  return registered;
}

std::string_view bytes_of(const abi::GpuBinary& binary) {
  if (binary.format == abi::GpuFormat::Ptx) return binary.data;
  Elf64_Ehdr header;  // A cubin ends with one of its two tables.
  std::memcpy(&header, binary.data, sizeof header);
  return {binary.data, std::max(header.e_shoff + header.e_shnum * header.e_shentsize,
                                header.e_phoff + header.e_phnum * header.e_phentsize)};
}

class GpuModule final : public backend::Module {
 public:
  GpuModule(const abi::Image& image, std::optional<OwnedModule> module)
      : image_(image), module_(std::move(module)), functions_(image.kernels.size) {}

  LaunchResult<> find_variables() {
    Context& context = module_->context();
    for (const char* name : image_.gpu_code->variables) {
      cu::Address address = 0;
      std::size_t bytes = 0;
      const cu::Status status = context.status(&Driver::cuModuleGetGlobal, &address, &bytes, module_->get(), name);
      if (status == cu::Status::NotFound) continue;  // The assembler drops a file's own variable that nothing uses.
      HEDDLE_TRY(context.checked(&Driver::cuModuleGetGlobal, status));
      variables_.push_back({name, {reinterpret_cast<std::byte*>(address), bytes}});
    }
    return {};
  }

  /// The driver loads a kernel when it is first asked for, and may then wait for those that are running, which may be
  /// waiting for that kernel. A failure comes again when the kernel is used.
  void load_functions() {
    for (std::size_t index = 0; index < functions_.size(); ++index) std::ignore = function(index);
  }

  LaunchResult<backend::Function*> function(std::size_t index) override {
    if (!functions_[index].handle) HEDDLE_TRY(find_function(image_.kernels[index], functions_[index]));
    return &functions_[index];
  }

  std::span<const backend::Variable> variables() const override { return variables_; }

  LaunchResult<> bind(const backend::Variable& slot, std::span<std::byte> storage) override {
    Context& context = module_->context();
    const LaunchResult<std::shared_ptr<const void>> registration = shared_registration(context, storage);
    if (!registration) return registration.error();
    // The host may pass such a variable's address to a kernel.
    if (registration->get() != storage.data()) {
      return GpuError::NoDeviceKernel{
          "its file has __managed__ variables, and this driver cannot show them to kernels at the host's address; use "
          "cudaMallocManaged"};
    }
    registrations_.push_back(*registration);
    const cu::Address address = cu::address_of(storage.data());
    const LaunchResult<OwnedStream> stream = create_stream(context);
    if (!stream) return stream.error();
    HEDDLE_TRY(context.call(&Driver::cuMemcpyAsync, cu::address_of(slot.memory.data()), cu::address_of(&address),
                            sizeof address, stream->get()));
    return context.wait(stream->get());
  }

  /// It covers the kernel's whole file.
  std::string fingerprint(std::size_t index) const override {
    std::string parts = image_.kernels[index].name;
    for (const abi::GpuBinary& binary : image_.gpu_code->binaries) parts += cache::digest(bytes_of(binary));
    return cache::digest(parts);
  }

 private:
  LaunchResult<> find_function(const abi::Kernel& kernel, GpuFunction& function) const {
    for (const auto& [name, reason] : image_.gpu_code->missing_kernels) {
      if (std::strcmp(name, kernel.name) == 0)
        return GpuError::NoDeviceKernel{formatted("it has no GPU code: {}", reason)};
    }
    if (!module_) return GpuError::NoDeviceKernel{"it has no GPU code"};
    Context& context = module_->context();
    cu::Function handle = nullptr;
    HEDDLE_TRY(context.call(&Driver::cuModuleGetFunction, &handle, module_->get(), kernel.name));
    KernelAttributes& attributes = function.attributes;
    for (const auto& [attribute, field] : {std::pair{cu::FunctionAttribute::Registers, &attributes.registers},
                                           {cu::FunctionAttribute::SharedBytes, &attributes.static_shared_bytes},
                                           {cu::FunctionAttribute::LocalBytes, &attributes.private_bytes}}) {
      int value = 0;
      HEDDLE_TRY(context.call(&Driver::cuFuncGetAttribute, &value, attribute, handle));
      *field = value;
    }
    if (kernel.max_threads_per_block) attributes.max_threads_per_block = kernel.max_threads_per_block;
    static std::atomic<std::uint64_t> identities = 0;
    function.signature = &kernel;
    function.identity = ++identities;
    function.synchronises_grid = std::ranges::any_of(
        image_.gpu_code->cooperative_kernels, [&](const char* name) { return std::strcmp(name, kernel.name) == 0; });
    function.allowed_shared_bytes = kUsualSharedBytes - std::min(kUsualSharedBytes, attributes.static_shared_bytes);
    function.handle = handle;
    return {};
  }

  const abi::Image& image_;
  const std::optional<OwnedModule> module_;
  std::vector<GpuFunction> functions_;
  std::vector<backend::Variable> variables_;
  std::vector<std::shared_ptr<const void>> registrations_;
};

LaunchResult<OwnedModule> load_binary(Context& context, const abi::GpuBinary& binary) {
  std::array<char, 1024> log{};
  cu::JitOption options[] = {cu::JitOption::ErrorLog, cu::JitOption::ErrorLogBytes};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  cu::Module handle = nullptr;
  const cu::Status status = context.status(&Driver::cuModuleLoadDataEx, &handle, binary.data, 2, options, values);
  if (status == cu::Status::Success) return OwnedModule(context, handle);
  const std::string_view first_line(log.data(), std::strcspn(log.data(), "\n"));
  return context.failure("cuModuleLoadDataEx", status,
                         formatted("for the {} code, in the driver for CUDA {}{}{}", target_of(binary),
                                   context.driver().version_text(), first_line.empty() ? "" : ": ", first_line));
}

}  // namespace

DriverLaunch::DriverLaunch(const backend::Launch& launch) : cooperative_(function_of(launch).synchronises_grid) {
  const GpuFunction& function = function_of(launch);
  const abi::Table<abi::Parameter> parameters = function.signature->parameters;
  if (parameters.size > few_arguments_.size()) many_arguments_.resize(parameters.size);
  void** const arguments = many_arguments_.empty() ? few_arguments_.data() : many_arguments_.data();
  for (std::size_t i = 0; i < parameters.size; ++i) {
    arguments[i] = const_cast<std::byte*>(launch.arguments.data()) + parameters[i].offset;
  }
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  node_ = {function.handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, launch.shared_bytes, arguments};
}

LaunchResult<> DriverLaunch::submit(const OwnedStream& stream) const {
  const cu::KernelNode& n = node_;
  Context& context = stream.context();
  if (cooperative_) {
    const cu::Status status =
        context.status(&Driver::cuLaunchCooperativeKernel, n.function, n.grid_x, n.grid_y, n.grid_z, n.block_x,
                       n.block_y, n.block_z, n.shared_bytes, stream.get(), n.arguments);
    // A grid whose blocks cannot all run at once is fine as long as it never reaches the barrier.
    if (status != cu::Status::CooperativeLaunchTooLarge)
      return context.checked(&Driver::cuLaunchCooperativeKernel, status);
  }
  return context.call(&Driver::cuLaunchKernel, n.function, n.grid_x, n.grid_y, n.grid_z, n.block_x, n.block_y,
                      n.block_z, n.shared_bytes, stream.get(), n.arguments, nullptr);
}

LaunchResult<> allow_shared_memory(Context& context, const backend::Launch& launch) {
  const GpuFunction& function = function_of(launch);
  if (launch.shared_bytes <= function.allowed_shared_bytes) return {};
  HEDDLE_TRY(context.call(&Driver::cuFuncSetAttribute, function.handle, cu::FunctionAttribute::MaxDynamicSharedBytes,
                          static_cast<int>(launch.shared_bytes)));
  function.allowed_shared_bytes = launch.shared_bytes;
  return {};
}

LaunchResult<std::vector<const abi::GpuBinary*>> binaries_for(const abi::Image& image, const DeviceProperties& device) {
  const unsigned architecture = 10 * device.compute_major + device.compute_minor;
  const abi::GpuCode* code = image.gpu_code;
  if (!code) {
    return GpuError::NoDeviceKernel{
        formatted("it was built without GPU code; rebuild it with -arch=sm_{}", architecture)};
  }
  if (code->failure) return GpuError::NoDeviceKernel{formatted("its file has no GPU code: {}", code->failure)};
  std::vector<const abi::GpuBinary*> usable;
  for (const abi::GpuBinary& binary : code->binaries) {
    const bool same_family = binary.architecture / 10 == architecture / 10;
    if (binary.architecture <= architecture && (same_family || binary.format == abi::GpuFormat::Ptx)) {
      usable.push_back(&binary);
    }
  }
  if (!usable.empty() || code->binaries.size == 0) return usable;
  return GpuError::NoDeviceKernel{formatted(
      "it was built for {}, and this GPU is sm_{}; {}", joined(code->binaries, ", ", target_of), architecture,
      architecture < 75 ? "Heddle needs sm_75 or later" : formatted("rebuild it with -arch=sm_{}", architecture))};
}

LaunchResult<std::unique_ptr<backend::Module>> load_module(Context& context, const abi::Image& image,
                                                           std::span<const abi::GpuBinary* const> binaries) {
  for (const abi::GpuBinary* binary : binaries) {
    LaunchResult<OwnedModule> loaded = load_binary(context, *binary);
    if (loaded) {
      auto module = std::make_unique<GpuModule>(image, std::move(*loaded));
      HEDDLE_TRY(module->find_variables());
      module->load_functions();
      return module;
    }
    // A cubin may be too new for the driver, and its PTX not.
    if (binary == binaries.back() || !loaded.error().find<GpuError>()) return loaded.error();
  }
  return std::make_unique<GpuModule>(image, std::nullopt);
}

}  // namespace heddle::nvidia
