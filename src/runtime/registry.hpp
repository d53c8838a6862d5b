// The device code that was compiled into the program, by the addresses that host code knows it by.
#pragma once

#include <span>

#include "heddle/module.hpp"

extern "C" {
// The code that heddlecc generates calls these while a program or library loads. They start nothing, and look for no
// device. `image` is an abi::Image.
void** heddle_register_image(const void* image);
void heddle_register_kernel(void** handle, const void* host_stub, const char* name);
void heddle_register_variable(void** handle, const void* host_shadow, const char* name);
void heddle_unregister_image(void** handle);
}

namespace heddle::runtime {

struct RegisteredSymbol {
  Module module;
  const char* name;
};

/// The kernels of the program, and of the libraries that it has loaded so far.
std::vector<Kernel> registered_kernels();

LaunchResult<RegisteredSymbol> registered_variable(const void* host_shadow);

/// The `__managed__` variable of host code that `pointer` is within, or nothing.
std::span<std::byte> managed_variable_around(const void* pointer);

}  // namespace heddle::runtime
