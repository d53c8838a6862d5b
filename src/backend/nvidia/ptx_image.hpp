// A kernel image for GPU code that another compiler made.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/image.hpp"

namespace heddle::nvidia {

class PtxImage {
 public:
  struct Binary {
    std::string bytes;
    abi::GpuFormat format;
    std::uint32_t architecture;
  };

  /// `binaries` come best first. The last is PTX as NVIDIA's compilers lay it out, with a declaration or a parameter on
  /// each line, and gives the kernels and the variables. The driver tells their use of memory when it loads them.
  /// Throws std::runtime_error if a parameter makes no sense.
  explicit PtxImage(std::vector<Binary> binaries);
  PtxImage(const PtxImage&) = delete;
  PtxImage& operator=(const PtxImage&) = delete;

  const abi::Image& get() const { return image_; }

 private:
  void read_line(std::string_view line);
  void add_parameter(std::string_view line);
  const char* keep(std::string_view name) { return names_.emplace_back(name).c_str(); }

  const std::vector<Binary> binaries_;
  std::deque<std::string> names_;
  std::deque<std::vector<abi::Parameter>> parameters_;
  std::vector<abi::Kernel> kernels_;
  std::vector<abi::GpuBinary> binary_table_;
  std::vector<const char*> variables_, cooperative_kernels_;
  bool in_kernel_head_ = false;
  abi::GpuCode code_{};
  abi::Image image_{};
};

}  // namespace heddle::nvidia
