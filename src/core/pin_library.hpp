#pragma once

#include <dlfcn.h>
#include <link.h>

namespace heddle {

/// If `address` is in a shared library, keeps dlclose from ever unmapping it: Heddle's threads may be running its code.
inline void pin_library_of(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) && object->l_name[0] != '\0')
    dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace heddle
