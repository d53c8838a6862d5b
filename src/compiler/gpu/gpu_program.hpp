// What becomes an abi::GpuCode.
#pragma once

#include <string>
#include <vector>

#include "core/image.hpp"

namespace heddle::compiler {

struct GpuProgram {
  struct Binary {
    abi::GpuFormat format;
    unsigned architecture;
    std::string bytes;
  };
  struct MissingKernel {
    std::string name, reason;
  };

  std::vector<Binary> binaries;
  std::vector<MissingKernel> missing_kernels;
  std::vector<std::string> variables;
  std::string failure;
  std::vector<std::string> cooperative_kernels;
};

}  // namespace heddle::compiler
