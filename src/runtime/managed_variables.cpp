#include "runtime/managed_variables.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/format.hpp"
#include "core/host_isa.hpp"
#include "core/managed_abi.hpp"
#include "heddle/launch_config.hpp"

namespace heddle::runtime {
namespace {

/// Whole pages, which cost nothing until they are touched. Null if there are none.
std::shared_ptr<std::byte> zeroed_pages(std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  const std::shared_ptr<void> block(std::calloc(bytes + 2 * kPage, 1), std::free);
  if (!block) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(block.get());
  return {block, static_cast<std::byte*>(block.get()) + (detail::round_up(address, kPage) - address)};
}

LaunchError out_of_memory(std::size_t bytes) {
  return LaunchError::OutOfMemory{formatted("the module's variables need {} bytes", bytes), Backtrace::capture()};
}

bool describes_managed(const abi::Variable& variable) {
  return std::string_view(variable.name).ends_with(abi::kManagedSuffix);
}

}  // namespace

LaunchResult<std::vector<ManagedVariable>> make_managed_variables(const abi::Image& image) {
  std::vector<ManagedVariable> variables;
  if (image.cpu_code.size == 0 || std::ranges::none_of(image.cpu_code[0]->variables, describes_managed))
    return variables;
  const auto* runnable = std::ranges::find_if(image.cpu_code, [](const auto* code) { return code->isa <= host_isa(); });
  if (runnable == image.cpu_code.end()) {
    return GpuError::NoDeviceKernel{
        "__managed__ variables need code for this processor; rebuild the program here, or without --cpu=native"};
  }

  const abi::CpuCode& code = **runnable;
  const std::shared_ptr<std::byte> globals = zeroed_pages(code.globals_bytes);
  if (!globals) return out_of_memory(code.globals_bytes);
  code.initialize_globals(globals.get());
  for (const abi::Variable& description : code.variables) {
    if (!describes_managed(description)) continue;
    const std::byte* const fields = globals.get() + description.offset;
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, fields, sizeof bytes);
    const std::shared_ptr<std::byte> storage = zeroed_pages(bytes);
    if (!storage) return out_of_memory(bytes);
    const bool starts_zeroed = description.size == sizeof bytes;
    if (!starts_zeroed) std::memcpy(storage.get(), fields + sizeof bytes, bytes);
    std::string name = description.name;
    name.resize(name.size() - abi::kManagedSuffix.size());
    variables.push_back({std::move(name), {storage.get(), bytes}, storage, starts_zeroed});
  }
  return variables;
}

}  // namespace heddle::runtime
