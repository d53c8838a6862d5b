// Device bitcode to code for NVIDIA's GPUs. No LLVM type appears here.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::compiler {

/// Architectures are written as in `sm_86`: ten times the major compute capability, plus the minor.
inline constexpr unsigned kOldestArchitecture = 75, kDefaultArchitecture = 80;

/// The accuracy that single precision may give up for speed.
struct GpuArithmetic {
  bool flushes_denormals = false, exact_division = true, exact_square_root = true;
  /// `sinf` means `__sinf`, and so on.
  bool approximate_functions = false;
};

struct GpuOptions {
  /// The architectures that must be able to run the code. None means kDefaultArchitecture and later.
  std::set<unsigned> architectures;
  /// Those of them that also get a cubin, which saves the driver from compiling PTX at the first run.
  std::set<unsigned> cubins;
  std::vector<std::string> ptxas_flags;
  GpuArithmetic arithmetic;
  /// For each thread of the kernels that have no launch bounds. 0 is no limit.
  unsigned most_registers = 0;
  /// If not empty, a folder that receives the PTX and the cubins.
  std::filesystem::path dump_directory;
};

struct GpuTools {
  std::filesystem::path clang;
  std::optional<std::filesystem::path> libdevice, ptxas;
};

struct GpuJob {
  std::string_view device_bitcode;  ///< As for compile_for_cpu.
  std::string image_symbol;
  std::filesystem::path stem;  ///< Starts the names of the job's scratch files.
  bool fuse_multiply_add = true;
};

struct GpuObject {
  /// A position-independent ELF object, which holds the abi::GpuCode of the image.
  std::string bytes;
  /// What is missing from it, and how to mend that.
  std::vector<std::string> warnings;
  /// What ptxas printed where it succeeded.
  std::string assembler_output;
};

/// Never fails because of the code: what cannot be compiled is left out, and the object records why.
/// Safe to call from several threads.
GpuObject compile_for_gpu(const GpuJob& job, const GpuOptions& options, const GpuTools& tools);

}  // namespace heddle::compiler
