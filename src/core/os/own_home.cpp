// For the programs and libraries that stand in Heddle's own `bin` and `lib`: their home is the folder above.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "core/made_once.hpp"

namespace {

std::filesystem::path find_home() {
  Dl_info symbol{};
  link_map* module = nullptr;
  if (!dladdr1(reinterpret_cast<void*>(find_home), &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP))
    return {};
  std::error_code absent;
  return std::filesystem::canonical(*module->l_name ? module->l_name : "/proc/self/exe", absent)
      .parent_path()
      .parent_path();
}

}  // namespace

const char* own_home() __asm__("__heddle_home");

const char* own_home() {
  return heddle::made_once([] { return find_home(); }).c_str();
}
