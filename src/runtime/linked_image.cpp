// Registers the image that heddlecc's device link made from relocatable device code.
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_set>

#include "core/image.hpp"
#include "runtime/registry.hpp"

namespace {

/// LLVM's record of a kernel or a device variable, in the host code that names it.
struct OffloadEntry {
  std::uint64_t reserved;
  std::uint16_t version, kind;
  std::uint32_t flags;
  const void* host_address;
  const char* name;
  std::uint64_t size, data;
  const void* auxiliary;
};

template <class Items>
std::unordered_set<std::string_view> names_of(const Items& items) {
  std::unordered_set<std::string_view> names;
  for (const auto& item : items) names.insert(item.name);
  return names;
}

}  // namespace

/// The entries are those of the whole program or library, which may hold several device links.
extern "C" void heddle_register_linked_image(const heddle::abi::Image* image, const OffloadEntry* first,
                                             const OffloadEntry* end) {
  void** const handle = heddle_register_image(image);
  // An image of another version cannot be read. Registering every name lets each use report that.
  const bool readable = image->version == heddle::abi::kImageVersion;
  const auto kernels = names_of(readable ? image->kernels : decltype(image->kernels){});
  const auto variables =
      names_of(readable ? image->cpu_code[0]->variables : heddle::abi::Table<heddle::abi::Variable>{});
  for (const OffloadEntry& entry : std::span(first, end)) {
    if (!readable || kernels.contains(entry.name)) heddle_register_kernel(handle, entry.host_address, entry.name);
    if (!readable || variables.contains(entry.name)) heddle_register_variable(handle, entry.host_address, entry.name);
  }
}
