// printf in kernels.
#pragma once

#include <string>
#include <string_view>

namespace heddle::cpu {

/// Appends the text to `out`, and returns the number of arguments that it used, or -1 for a null `format`.
/// `arguments` are packed as abi::Services::print says. What is not a conversion that CUDA knows is printed as it is.
int format_device_printf(std::string& out, const char* format, const void* arguments);

/// Holds what kernels print until the host next waits, so that the two kinds of output come in the order they do on a
/// GPU. Unlike a GPU's buffer it loses nothing: when it is full, it is written out early.
void queue_output(std::string_view text);
void flush_output();

/// Call once, before any of the above, and before the hooks that wait for kernels at a fork are registered.
void prepare_output();

}  // namespace heddle::cpu
