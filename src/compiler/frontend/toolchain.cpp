#include "compiler/frontend/toolchain.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

#include "compiler/frontend/words.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

/// Clang warns about far more than nvcc, and refuses some of it. So all is off but what nvcc also reports.
constexpr std::string_view kDefaultWarnings =
    "-Wno-everything -W#warnings -W#pragma-messages -Warray-bounds -Wdeprecated-declarations -Wdivision-by-zero "
    "-Wformat -Wno-format-security -Wmacro-redefined -Wreturn-stack-address -Wreturn-type -Wshift-count-negative "
    "-Wshift-count-overflow -Wuninitialized -Wno-sometimes-uninitialized";

/// What a build's own -Wall, -Wextra or -Wpedantic would bring back, though GCC and nvcc say nothing.
constexpr std::string_view kClangOnlyWarnings =
    "-Wno-c++11-narrowing -Wno-register -Wno-vla-extension -Wno-cuda-compat -Wno-unknown-pragmas -Wno-missing-braces "
    "-Wno-unused-private-field -Wno-unused-const-variable -Wno-unused-lambda-capture -Wno-mismatched-tags "
    "-Wno-unneeded-internal-declaration -Wno-self-assign -Wno-implicit-const-int-float-conversion -Wno-gnu "
    "-Wno-ignored-optimization-argument -Wno-error=implicit-function-declaration -Wno-error=implicit-int "
    "-Wno-error=int-conversion -Wno-error=incompatible-pointer-types";

/// The host compiler's flags that change what the source means, which both passes must agree on.
Words language_flags(const Words& host_flags) {
  const llvm::Regex with_separate_value("^-(D|U|I|isystem|iquote|idirafter|include)$");
  const llvm::Regex alone(
      "^-([DUI].|isystem|iquote|idirafter|std=|pthread$|w$|Wno-|m(arch=|avx|sse|fma|bmi|f16c|popcnt)|"
      "f(no-)?(exceptions|rtti|(un)?signed-char|short-enums|permissive|char8_t|ms-extensions|wrapv)$)");
  Words flags;
  for (auto flag = host_flags.begin(); flag != host_flags.end(); ++flag) {
    if (with_separate_value.match(*flag) && flag + 1 != host_flags.end()) {
      flags.push_back(*flag);
      flags.push_back(*++flag);
    } else if (alone.match(*flag)) {
      flags.push_back(*flag);
    } else if (*flag == "-fopenmp") {
      flags.emplace_back("-D_OPENMP=201511");
    }
  }
  return flags;
}

bool uses_openmp(const Options& options) {
  return std::ranges::count(options.host_flags, "-fopenmp") + std::ranges::count(options.link_flags, "-fopenmp") > 0;
}

/// Tells include/heddlecc/host/omp.h which header to read. Without -fopenmp that is GCC's, since another compiler may
/// link GCC's library. With it, any LLVM's will do: Debian allows only one at a time.
Words openmp_flags(const Toolchain& toolchain, bool is_enabled) {
  const fs::path libraries = toolchain.clang.parent_path().parent_path().parent_path();
  glob_t found;
  glob((libraries / (is_enabled ? "llvm-*/lib/clang/*" : "gcc/x86_64-*linux*/*") / "include/omp.h").c_str(), 0, nullptr,
       &found);
  Words headers(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  // A conda environment has the one header.
  const fs::path in_conda = toolchain.clang.parent_path().parent_path() / "include/omp.h";
  if (fs::exists(in_conda)) headers = {in_conda};
  if (headers.empty() && is_enabled) {
    throw UsageError("-fopenmp needs LLVM's OpenMP library: install the package libomp-22-dev");
  }
  // This is the version that GCC gives, and an older omp.h does not compile with a later one.
  Words flags = {"-fopenmp-version=45", "-isystem", toolchain.root / "include/heddlecc/host"};
  if (!headers.empty()) flags.push_back(fmt::format("-D__HEDDLE_OMP_HEADER__=\"{}\"", headers.back()));
  return flags;
}

Words cuda_flags(const Toolchain& toolchain, const Options& options, const std::string& image_symbol) {
  // With a path of our own Clang searches for no toolkit, and must be told what it would have learnt from one.
  Words flags = {"-nocudainc",
                 "-nocudalib",
                 "--cuda-path=" + (toolchain.root / "include/heddlecc").string(),
                 "--cuda-gpu-arch=sm_80",
                 "--cuda-feature=+ptx80",
                 "-Xclang",
                 fmt::format("-target-sdk-version={}.{}", kCudaMajor, kCudaMinor),
                 "-D__CUDACC__"};
  if (!image_symbol.empty()) {
    append(flags, {"-cuid=" + image_symbol, fmt::format("-D__HEDDLE_IMAGE__=\"{}\"", image_symbol),
                   "--include=heddlecc/prelude.h"});
  }
  if (options.relocatable_device_code) append(flags, {"-fgpu-rdc", "-D__CUDACC_RDC__"});
  append(flags, options.cuda_flags);
  return flags;
}

Words host_pass_flags(const Options& options, Language language) {
  Words flags;
  if (options.goal == Goal::SharedLibrary) flags.emplace_back("-fPIC");
  // A report names the host's lines too, and a call at the end of a function must leave its frame to be found.
  if (options.cpu.checks != abi::Checks::None) append(flags, {"-gline-tables-only", "-fno-optimize-sibling-calls"});
  append(flags, options.host_flags);
  if (language == Language::Cuda) {
    // Clang registers kernels only if it has a GPU binary to embed. An empty one does, so this pass need not wait.
    append(flags, {"--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", "/dev/null"});
    // It is merged with the kernels' objects, so it must be machine code.
    flags.emplace_back("-fno-lto");
  }
  return flags;
}

Words device_pass_flags(const Options& options) {
  Words flags = language_flags(options.host_flags);
  // Kernels reinterpret memory freely, as when they load floats through an int4, and nvcc lets them.
  append(flags, {"--cuda-device-only", "-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only",
                 "-fno-strict-aliasing", options.fuse_multiply_add ? "-ffp-contract=fast" : "-ffp-contract=off"});
  // The end of a lifetime would route each `break` and `return` through a switch, which hides where it leads.
  append(flags, {"-Xclang", "-disable-lifetime-markers"});
  // Without this, the line tables would lack the unit that leads a debugger or a profiler to them.
  flags.emplace_back("--cuda-noopt-device-debug");
  if (options.device_debug && !options.always_optimise_kernels) {
    // -O2 stays, so that the source means the same. With it Clang would mark only some instructions as stops.
    append(flags, {"-g2", "-fstandalone-debug", "-gno-key-instructions"});
  }
  if (options.cpu.checks != abi::Checks::None) flags.emplace_back("-fno-discard-value-names");
  return flags;
}

}  // namespace

os::Command Toolchain::compile(Pass pass, const Options& options, const Input& source,
                               const std::string& image_symbol) const {
  os::Command command = {clang,
                         "-Qunused-arguments",
                         "-D__HEDDLE__",
                         fmt::format("-DHEDDLE_HOME={:?}", root.native()),
                         "-D__NVCC__",
                         fmt::format("-D__CUDACC_VER_MAJOR__={}", kCudaMajor),
                         fmt::format("-D__CUDACC_VER_MINOR__={}", kCudaMinor),
                         "-D__CUDACC_VER_BUILD__=0",
                         "-fno-strict-return"};  // A forgotten `return` is harmless under nvcc.
  append(command, split_words(kDefaultWarnings));
  if (source.language == Language::C) {
    append(command, {"-Wimplicit-function-declaration", "-Wint-conversion", "-Wincompatible-pointer-types"});
  } else {
    command.push_back("-std=" + options.cxx_standard);
  }
  if (source.language == Language::Cuda) append(command, cuda_flags(*this, options, image_symbol));
  append(command, options.common_flags);
  append(command, pass == Pass::Host ? host_pass_flags(options, source.language) : device_pass_flags(options));
  append(command, split_words(kClangOnlyWarnings));
  command.push_back("--warning-suppression-mappings=" + (root / "include/heddlecc/suppressed_warnings.txt").string());
  append(command, openmp_flags(*this, uses_openmp(options)));
  const char* language = source.language == Language::Cuda ? "cuda" : source.language == Language::C ? "c" : "c++";
  append(command,
         {"-isystem", root / "include/heddlecc/cccl", "-isystem", root / "cccl", "-isystem", root / "external"});
  append(command, {"-isystem", root / "include/cuda", "-isystem", root / "include"});
  // These come after ours, so that our mpi-ext.h is read first.
  for (const fs::path& folder : options.mpi_include_directories) append(command, {"-isystem", folder});
  append(command, {"-x", language, source.path});
  return command;
}

Words Toolchain::list_launches(const std::string& file) const {
  return {"-fplugin=" + (root / "lib/libheddle_launch_sites.so").string(), "-Xclang", "-plugin-arg-launches", "-Xclang",
          file};
}

std::string Toolchain::describe_toolkit() const {
  // CMake takes the default architecture from the last line.
  return fmt::format(R"(#$ TOP={0}
#$ NVVMIR_LIBRARY_DIR={0}/nvvm/libdevice
#$ INCLUDES="-I{0}/include"
#$ LIBRARIES={1}
#$ -arch compute_80
)",
                     toolkit().string(), quote("-L" + (toolkit() / "lib").string()));
}

std::string quote(const std::string& word) {
  std::string quoted;
  llvm::raw_string_ostream stream(quoted);
  llvm::sys::printArg(stream, word, false);
  return quoted;
}

os::Command Toolchain::merge(const Words& objects, const fs::path& output) const {
  os::Command command = {linker(), "--relocatable", "--threads=1", "--output=" + output.string()};
  append(command, objects);
  return command;
}

os::Command Toolchain::link(const Options& options, const Words& objects, const fs::path& output) const {
  if (options.goal == Goal::Archive) {
    os::Command command = {clang.parent_path() / "llvm-ar", "qcs", fs::absolute(output)};
    append(command, objects);
    return command;
  }
  os::Command command = {clang, "--ld-path=" + linker().string(), "-Qunused-arguments", "--output=" + output.string(),
                         "-Wl,--as-needed,--gc-sections,-z,nostart-stop-gc"};
  if (options.goal != Goal::Program) command.emplace_back("-shared");
  append(command, options.host_flags);
  append(command, options.link_flags);
  append(command, objects);
  for (const fs::path& directory : options.library_directories) command.push_back("-L" + directory.string());
  command.push_back("-L" + (toolkit() / "lib").string());
  for (const std::string& library : options.libraries) command.push_back("-l" + library);
  const Options::Runtime runtime = options.goal == Goal::DeviceImage ? Options::Runtime::None : options.runtime;
  if (runtime == Options::Runtime::Static) command.push_back(root / "lib/libheddle.a");
  if (runtime == Options::Runtime::Shared)
    append(command, {root / "lib/libheddle.so", "-Xlinker", "-rpath", "-Xlinker", root / "lib"});
  // Clang would ask for libomp.so, which is on the library path only if its own version is installed.
  if (uses_openmp(options)) append(command, {"-fno-openmp", "-l:libomp.so.5"});
  // The system's libm.so brings in libmvec as needed.
  append(command, {"-pthread", "-ldl", "-lm"});
  return command;
}

}  // namespace heddle::frontend
