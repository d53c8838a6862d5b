#pragma once

#include <string_view>

namespace heddle::compiler {

/// The sources in this folder as one module of NVPTX bitcode.
///
/// It defines libdevice's functions (`__nv_expf`), the device's C library (`vprintf`, `malloc`), and NVVM's
/// intrinsics, `llvm.nvvm.a.b` under the name `__heddle_nvvm_a_b`. It calls only what primitives.hpp declares.
std::string_view device_library_bitcode();

}  // namespace heddle::compiler
