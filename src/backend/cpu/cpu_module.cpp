#include "backend/cpu/cpu_module.hpp"

#include <cstring>

#include "backend/cpu/check/checker.hpp"
#include "core/format.hpp"
#include "core/host_isa.hpp"

namespace heddle::cpu {
namespace {

class CpuModule final : public backend::Module {
 public:
  CpuModule(const abi::Image& image, const abi::CpuCode& code, Mapping memory) : memory_(std::move(memory)) {
    std::byte* const globals = memory_ ? memory_.data() + abi::kRegionPadding : nullptr;
    allow({globals, code.globals_bytes});
    if (code.initialize_globals) code.initialize_globals(globals);
    for (const abi::Variable& variable : code.variables)
      variables_.push_back({variable.name, {globals + variable.offset, variable.size}});
    for (std::size_t i = 0; i < image.kernels.size; ++i) {
      const abi::Kernel& kernel = image.kernels[i];
      KernelAttributes attributes;
      if (kernel.max_threads_per_block) attributes.max_threads_per_block = kernel.max_threads_per_block;
      attributes.static_shared_bytes = kernel.static_shared_bytes;
      attributes.private_bytes = kernel.private_bytes;
      functions_.push_back({{attributes}, kernel.name, &code.kernels[i], globals, this});
    }
  }

  LaunchResult<backend::Function*> function(std::size_t index) override {
    if (index >= functions_.size()) return IoError::InvalidHandle{"a kernel launched something that is not a kernel"};
    const auto& [message, file, line] = functions_[index].code->unsupported;
    if (!message) return &functions_[index];
    return CompilationError::UnsupportedInstruction{{{file ? file : "", static_cast<std::uint32_t>(line), message}}};
  }

  std::span<const backend::Variable> variables() const override { return variables_; }

  std::string fingerprint(std::size_t index) const override {
    return formatted("{:016x}", functions_[index].code->fingerprint);
  }

  LaunchResult<> bind(const backend::Variable& slot, std::span<std::byte> storage) override {
    allow(storage);
    const std::byte* const address = storage.data();
    std::memcpy(slot.memory.data(), static_cast<const void*>(&address), sizeof address);
    return {};
  }

 private:
  void allow(std::span<const std::byte> memory) {
    if (checker()) allowances_.push_back(checker()->allow(memory));
  }

  Mapping memory_;
  std::vector<std::shared_ptr<const void>> allowances_;
  std::vector<CpuFunction> functions_;
  std::vector<backend::Variable> variables_;
};

}  // namespace

KernelRun CpuFunction::plan(const backend::Launch& launch, const KernelResources& resources) const {
  // Frames are larger here than on a GPU, and untouched stack costs nothing.
  constexpr std::size_t kFrameGrowth = 8, kDeepStack = 8 << 20, kDeepThreadStack = 256 << 10, kOwnFrames = 4 << 10;
  const abi::Variant* variant = code->variants.begin();
  while (!variant->fits(launch.block, launch.arguments.data())) ++variant;
  std::size_t stack_bytes = abi::kStackReserve + variant->stack_bytes + kOwnFrames;
  if (variant->calls_functions) {
    stack_bytes += attributes.private_bytes + kFrameGrowth * resources.stack_bytes +
                   (variant->mode == abi::Mode::SuspendingThreads ? kDeepThreadStack : kDeepStack);
  }
  return {.name = name,
          .variant = variant,
          .arguments = nullptr,
          .globals = globals,
          .grid = launch.grid,
          .block = launch.block,
          .shared_bytes = code->fixed_shared_bytes + launch.shared_bytes,
          .scratch_bytes = variant->scratch_bytes(launch.block),
          .stack_bytes = stack_bytes,
          .argument_bytes = static_cast<std::uint32_t>(launch.arguments.size()),
          .dynamic_shared_bytes = static_cast<std::uint32_t>(launch.shared_bytes),
          .module = module};
}

LaunchResult<std::unique_ptr<backend::Module>> load_module(const abi::Image& image) {
  for (const abi::CpuCode* code : image.cpu_code) {
    if (code->isa > host_isa()) continue;
    Mapping memory;
    if (code->globals_bytes && !memory.reserve(code->globals_bytes + 2 * abi::kRegionPadding, Mapping::Pages::Huge,
                                               Mapping::Use::DeviceData)) {
      return LaunchError::OutOfMemory{formatted("the module's variables need {} bytes", code->globals_bytes),
                                      Backtrace::capture()};
    }
    return std::make_unique<CpuModule>(image, *code, std::move(memory));
  }
  if (image.cpu_code.size == 0) return GpuError::NoDeviceKernel{"it was compiled for GPUs alone; install heddlecc"};
  return GpuError::NoDeviceKernel{
      "the program has no code for this processor's instruction set; rebuild it here, or without --cpu=native"};
}

}  // namespace heddle::cpu
