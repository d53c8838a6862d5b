// Device bitcode to CPU object code. No LLVM type appears here.
#pragma once

#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "core/check_abi.hpp"
#include "core/cpu_abi.hpp"
#include "heddle/diagnostic.hpp"

namespace heddle::compiler {

struct CpuOptions {
  /// The name of the abi::Image that the objects define. Their other global symbols start with it, and are hidden.
  std::string image_symbol;
  /// Whether a shared library made from the objects exports the image, for `dlsym`.
  bool export_image = false;
  /// Distinct, and best first.
  std::vector<abi::Isa> isas;
  /// Schedule instructions for this machine's processor. It does not change which instructions may be used.
  bool tune_for_host = false;
  /// Run every kernel a thread at a time.
  bool force_thread_mode = false;
  abi::Checks checks = abi::Checks::None;
  /// Keep the line tables in the objects.
  bool line_info = false;
  /// Where the headers lie whose functions a debugger need not enter.
  std::vector<std::string> library_folders;
  /// If not empty, a folder that receives the IR after each step.
  std::string dump_directory;
};

/// How one kernel was compiled, for the first of the instruction sets.
struct KernelReport {
  std::string name;  ///< Demangled.
  bool vectorised = false;
  unsigned lanes = 0;
  /// The blocks that have code of their own.
  std::vector<Dim3> block_shapes;
  /// How many integers its fastest code takes to be the same in every launch.
  std::size_t constant_arguments = 0;
  /// Why it is not vectorised; or else each access that remains a gather or scatter, and each call made lane by lane.
  std::vector<Diagnostic> remarks;
};

struct CpuObjects {
  /// Position-independent ELF objects. They need libc, libm and libmvec, and nothing of Heddle's.
  std::vector<std::string> objects;
  /// One for each kernel that holds an unsupported construct. Launching such a kernel is an error.
  std::vector<Diagnostic> warnings;
  std::vector<KernelReport> kernels;
};

/// The instruction sets that kernels can be compiled for on this architecture, best first.
std::vector<abi::Isa> all_isas();

/// Compiles what Clang's device pass gives for sm_80 with `-O2 -Xclang -disable-llvm-passes -gline-tables-only`.
///
/// Bitcode with full debug information gives code for a debugger.
/// Multiplies and adds fuse where the bitcode allows contraction. Safe to call from several threads.
[[nodiscard]] tl::expected<CpuObjects, std::vector<Diagnostic>> compile_for_cpu(std::string_view device_bitcode,
                                                                                const CpuOptions& options);

}  // namespace heddle::compiler
