#include "compiler/frontend/flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <initializer_list>

#include "compiler/frontend/gpu_flags.hpp"
#include "compiler/frontend/mpi_wrapper.hpp"
#include "compiler/frontend/words.hpp"
#include "core/host_isa.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;
using State = ParseState;
using Text = const std::string&;

/// The position of `value` in `choices`.
std::size_t choose(std::string_view value, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) throw UsageError(fmt::format("takes {}, not '{}'", fmt::join(choices, ", "), value));
  return found - choices.begin();
}

bool to_bool(Text value) { return choose(value, {"false", "true"}) == 1; }

void no_effect(State&, Text) {}

void use_fast_math(State& state, Text) {
  state.cuda_flags.emplace_back("-D__USE_FAST_MATH__");
  state.gpu.arithmetic = {
      .flushes_denormals = true, .exact_division = false, .exact_square_root = false, .approximate_functions = true};
}

void limit_registers(State& state, Text value) {
  if (llvm::StringRef(value).getAsInteger(10, state.gpu.most_registers)) {
    throw UsageError(fmt::format("takes a number of registers, not '{}'", value));
  }
}

void refuse_optix(State&, Text) { throw UsageError("is not supported: use -ptx, which OptiX also loads"); }

template <Goal goal>
void set_goal(State& state, Text) {
  // The earliest phase that is named is the last to run.
  state.goal = state.goal == Goal::Program ? goal : std::min(state.goal, goal);
}

template <GpuFile kind>
void want_gpu_file(State& state, Text value) {
  state.gpu_file = kind;
  set_goal<Goal::Objects>(state, value);
}

template <bool system_headers, bool compile>
void want_dependencies(State& state, Text value) {
  state.dependencies.wanted = true;
  state.dependencies.system_headers = system_headers;
  if (!compile) set_goal<Goal::ListDependencies>(state, value);
}

void add_include_paths(State& state, const char* flag, Text value) {
  for (const std::string& path : split_paths(value)) {
    // Makefiles often name the toolkit's headers, which would hide Heddle's.
    if (!fs::exists(fs::path(path) / "crt/host_config.h")) state.common_flags.push_back(flag + path);
  }
}

void set_standard(State& state, Text value) {
  // The CUDA headers need C++11, which accepts nearly all older code.
  const bool too_old = choose(value, {"c++03", "c++11", "c++14", "c++17", "c++20", "c++23"}) == 0;
  state.cxx_standard = too_old ? "c++11" : value;
}

void set_optimisation(State& state, Text value) {
  if (!llvm::Regex("^([0-9]|s|g|z|fast)$").match(value)) {
    throw UsageError(fmt::format("takes a level from 0 to 3, not '{}'", value));
  }
  state.host_flags.push_back("-O" + value);
}

void set_host_compiler(State& state, Text value) {
  const std::string name = fs::path(value).filename();
  state.mpi_wrapper = is_mpi_wrapper(value) ? value : "";
  if (state.mpi_wrapper.empty() && !fs::is_directory(value) &&
      !llvm::Regex("(^|-)(gcc|g\\+\\+|cc|c\\+\\+|clang|clang\\+\\+)(-[0-9.]+)?$").match(name)) {
    throw UsageError(
        fmt::format("takes a GCC, a Clang or MPI's compiler, not '{}': Clang compiles the host code. Pass that "
                    "compiler's -I, -L and -l flags instead",
                    value));
  }
}

void add_library(State& state, Text name) {
  if (name == "gomp") {
    // Clang's OpenMP code needs LLVM's library, which also serves code that GCC compiled.
    state.link_flags.emplace_back("-fopenmp");
  } else if (!drop_nvidia_library(state, name)) {
    state.libraries.push_back(name);
  }
}

void set_runtime(State& state, Text value) {
  state.runtime = static_cast<Options::Runtime>(choose(value, {"none", "static", "shared"}));
}

void set_cpu(State& state, Text value) {
  choose(value, {"portable", "native", "avx512", "avx2", "baseline"});
  const std::vector<abi::Isa> all = compiler::all_isas();
  const abi::Isa isa = value == "native"   ? host_isa()
                       : value == "avx512" ? abi::Isa::Avx512
                       : value == "avx2"   ? abi::Isa::Avx2
                                           : abi::Isa::Baseline;
  if (std::ranges::find(all, isa) == all.end()) throw UsageError(value + " does not exist on this architecture");
  state.cpu.isas = value == "portable" ? all : std::vector{isa};
  state.cpu.tune_for_host = value == "native";
}

using enum Takes;

constexpr Flag kFlags[] = {
    // What to make.
    {"help", "h", Nothing, set_goal<Goal::Help>},
    {"version", "V", Nothing, set_goal<Goal::Version>},
    {"preprocess", "E", Nothing, set_goal<Goal::Preprocess>},
    {"compile", "c", Nothing, set_goal<Goal::Objects>},
    {"device-w", "dw", Nothing, set_goal<Goal::Objects>},
    {"device-c", "dc", Nothing,
     [](State& s, Text v) {
       set_goal<Goal::Objects>(s, v);
       s.relocatable_device_code = true;
     }},
    {"device-link", "dlink", Nothing, set_goal<Goal::DeviceLink>},
    {"ptx", "ptx", Nothing, want_gpu_file<GpuFile::Ptx>},
    {"cubin", "cubin", Nothing, want_gpu_file<GpuFile::Cubin>},
    {"fatbin", "fatbin", Nothing, want_gpu_file<GpuFile::Fatbin>},
    {"lib", "lib", Nothing, set_goal<Goal::Archive>},
    {"shared", "shared", Nothing, set_goal<Goal::SharedLibrary>},
    {"link", "link", Nothing, no_effect},
    {"run", "run", Nothing, [](State& s, Text) { s.run = true; }},
    {"run-args", "run-args", Value, [](State& s, Text v) { append(s.run_arguments, split_forwarded(v)); }},
    {"output-file", "o", Value, [](State& s, Text v) { s.output = v; }},
    {"output-directory", "odir", Value, [](State& s, Text v) { s.output_directory = v; }},
    {"x", "x", Value, [](State& s, Text v) { s.language = Language(choose(v, {"cu", "c++", "c"})); }},
    {"verbose", "v", Nothing, [](State& s, Text) { s.verbose = true; }},

    // Dependency files.
    {"generate-dependencies", "M", Nothing, want_dependencies<true, false>},
    {"generate-nonsystem-dependencies", "MM", Nothing, want_dependencies<false, false>},
    {"generate-dependencies-with-compile", "MD", Nothing, want_dependencies<true, true>},
    {"generate-nonsystem-dependencies-with-compile", "MMD", Nothing, want_dependencies<false, true>},
    {"dependency-output", "MF", Value, [](State& s, Text v) { s.dependencies.file = v; }},
    {"dependency-target-name", "MT", Value, [](State& s, Text v) { s.dependencies.target = v; }},
    {"generate-dependency-targets", "MP", Nothing, [](State& s, Text) { s.dependencies.phony_targets = true; }},

    // The preprocessor and the language.
    {"define-macro", "D", List, [](State& s, Text v) { s.common_flags.push_back("-D" + v); }},
    {"undefine-macro", "U", List, [](State& s, Text v) { s.common_flags.push_back("-U" + v); }},
    {"include-path", "I", Value, [](State& s, Text v) { add_include_paths(s, "-I", v); }},
    {"system-include", "isystem", Value, [](State& s, Text v) { add_include_paths(s, "-isystem", v); }},
    {"pre-include", "include", Value,
     [](State& s, Text v) {
       for (const std::string& path : split_paths(v)) s.common_flags.push_back("--include=" + path);
     }},
    {"std", "std", Value, set_standard},
    {"extended-lambda", "extended-lambda", Nothing,
     [](State& s, Text) { s.cuda_flags.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__"); }},
    {"expt-extended-lambda", "expt-extended-lambda", Nothing,
     [](State& s, Text) { s.cuda_flags.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__"); }},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", Nothing,
     [](State& s, Text) { s.cuda_flags.emplace_back("-D__CUDACC_RELAXED_CONSTEXPR__"); }},
    {"default-stream", "default-stream", Value,
     [](State& s, Text v) {
       if (choose(v, {"per-thread", "legacy", "null"}) == 0) {
         s.common_flags.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
       }
     }},
    {"ftemplate-depth", "ftemplate-depth", Value,
     [](State& s, Text v) { s.common_flags.push_back("-ftemplate-depth=" + v); }},
    {"disable-warnings", "w", Nothing, [](State& s, Text) { s.common_flags.emplace_back("-w"); }},
    {"Werror", "Werror", List,
     [](State& s, Text v) {
       choose(v, {"all-warnings", "cross-execution-space-call", "reorder", "default-stream-launch",
                  "missing-launch-bounds", "ext-lambda-captures-this", "deprecated-declarations"});
       if (v == "all-warnings") s.common_flags.emplace_back("-Werror");
       if (v == "reorder" || v == "deprecated-declarations") s.common_flags.push_back("-Werror=" + v);
     }},

    // Host code.
    {"optimize", "O", Value, set_optimisation},
    {"debug", "g", Nothing, [](State& s, Text) { s.host_flags.emplace_back("-g"); }},
    {"profile", "pg", Nothing, [](State& s, Text) { s.host_flags.emplace_back("-pg"); }},
    {"machine", "m", Value, [](State&, Text v) { choose(v, {"64"}); }},
    {"compiler-options", "Xcompiler", Value, [](State& s, Text v) { append(s.host_flags, split_forwarded(v)); }},
    {"compiler-bindir", "ccbin", Value, set_host_compiler},
    {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", Nothing,
     [](State& s, Text) { s.forward_unknown = true; }},
    {"forward-unknown-opts", "forward-unknown-opts", Nothing, [](State& s, Text) { s.forward_unknown = true; }},

    // Device code.
    {"fmad", "fmad", Value, [](State& s, Text v) { s.fuse_multiply_add = to_bool(v); }},
    {"use_fast_math", "use_fast_math", Nothing, use_fast_math},
    {"device-debug", "G", Nothing, [](State& s, Text) { s.cpu.line_info = s.device_debug = true; }},
    {"dopt", "dopt", Value, [](State& s, Text v) { s.always_optimise_kernels = choose(v, {"on", "off"}) == 0; }},
    {"generate-line-info", "lineinfo", Nothing, [](State& s, Text) { s.cpu.line_info = true; }},
    {"relocatable-device-code", "rdc", Value, [](State& s, Text v) { s.relocatable_device_code = to_bool(v); }},

    // GPU code.
    {"gpu-architecture", "arch", Value, [](State& s, Text v) { add_architecture(s, v); }},
    {"gpu-code", "code", Value, [](State& s, Text v) { add_architectures(s, v); }},
    {"generate-code", "gencode", Value, [](State& s, Text v) { add_architectures(s, v); }},
    {"maxrregcount", "maxrregcount", Value, limit_registers},
    {"ftz", "ftz", Value, [](State& s, Text v) { s.gpu.arithmetic.flushes_denormals = to_bool(v); }},
    {"prec-div", "prec-div", Value, [](State& s, Text v) { s.gpu.arithmetic.exact_division = to_bool(v); }},
    {"prec-sqrt", "prec-sqrt", Value, [](State& s, Text v) { s.gpu.arithmetic.exact_square_root = to_bool(v); }},
    {"ptxas-options", "Xptxas", Value, [](State& s, Text v) { append(s.gpu.ptxas_flags, split_forwarded(v)); }},
    {"gpu", "gpu", Value, [](State& s, Text v) { s.gpu_code = choose(v, {"auto", "none"}) == 0; }},
    {"libdevice", "libdevice", Value, [](State& s, Text v) { s.libdevice = v; }},
    {"gpu-dump", "gpu-dump", Value, [](State& s, Text v) { s.gpu.dump_directory = v; }},

    // Linking.
    {"library", "l", List, add_library},
    {"library-path", "L", Value,
     [](State& s, Text v) {
       for (const std::string& path : split_paths(v)) s.library_directories.emplace_back(path);
     }},
    {"linker-options", "Xlinker", Value,
     [](State& s, Text v) {
       for (const std::string& word : split_forwarded(v)) append(s.link_flags, {"-Xlinker", word});
     }},
    {"cudart", "cudart", Value, set_runtime},

    // Heddle's own.
    {"cpu", "cpu", Value, set_cpu},
    {"cpu-mode", "cpu-mode", Value,
     [](State& s, Text v) { s.cpu.force_thread_mode = choose(v, {"auto", "threads"}) == 1; }},
    {"cpu-report", "cpu-report", Nothing, [](State& s, Text) { s.cpu_report = true; }},
    {"cpu-dump", "cpu-dump", Value, [](State& s, Text v) { s.cpu.dump_directory = v; }},
    {"check", "check", OptionalValue,
     [](State& s, Text v) {
       s.cpu.checks = !v.empty() && choose(v, {"all", "memory"}) == 1 ? abi::Checks::Memory : abi::Checks::All;
     }},
    {"device-image", "device-image", Nothing, set_goal<Goal::DeviceImage>},
    {"cache-entry", "cache-entry", Nothing, [](State& s, Text) { s.cache_entry = true; }},
    {"transient-directory", "transient-directory", Value, [](State& s, Text v) { s.transient_directory = v; }},

    // These tune NVIDIA's tools.
    {"nvlink-options", "Xnvlink", Value, no_effect},
    {"fatbin-options", "Xfatbin", Value, no_effect},
    {"cudafe-options", "Xcudafe", Value, no_effect},
    {"threads", "t", Value, no_effect},
    {"split-compile", "split-compile", Value, no_effect},
    {"cudadevrt", "cudadevrt", Value, no_effect},
    {"compress-mode", "compress-mode", Value, no_effect},
    {"diag-suppress", "diag-suppress", Value, no_effect},
    {"diag-warn", "diag-warn", Value, no_effect},
    {"keep-dir", "keep-dir", Value, no_effect},
    {"keep", "keep", Nothing, no_effect},
    {"save-temps", "save-temps", Nothing, no_effect},
    {"dlink-time-opt", "dlto", Nothing, no_effect},
    {"restrict", "restrict", Nothing, no_effect},
    {"resource-usage", "res-usage", Nothing, no_effect},
    {"source-in-ptx", "src-in-ptx", Nothing, no_effect},
    {"no-compress", "no-compress", Nothing, no_effect},
    {"no-device-link", "nodlink", Nothing, no_effect},
    {"display-error-number", "err-no", Nothing, no_effect},
    {"extra-device-vectorization", "extra-device-vectorization", Nothing, no_effect},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", Nothing, no_effect},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", Nothing, no_effect},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations", Nothing,
     [](State& s, Text) { s.common_flags.emplace_back("-Wno-deprecated-declarations"); }},
    {"Wreorder", "Wreorder", Nothing, [](State& s, Text) { s.common_flags.emplace_back("-Wreorder"); }},

    // Refused, with the reason.
    {"optix-ir", "optix-ir", Nothing, refuse_optix},
};

}  // namespace

std::span<const Flag> all_flags() { return kFlags; }

bool drop_nvidia_library(Options& options, std::string_view name) {
  if (llvm::Regex("^(cuda|cudart|cudart_static|cudadevrt|culibos|nvToolsExt)$").match(name)) return true;
  if (llvm::Regex("^(cublas|curand|cusolver|cusparse)(_static)?$").match(name)) return true;
  if (!llvm::Regex("^(cublasLt|cufftw?|cudnn|nccl|nvrtc|nvJitLink|nvjpeg|"
                   "npp(c|s|i[a-z]*))(_static)?$")
           .match(name)) {
    return false;
  }
  options.warnings.push_back(
      fmt::format("NVIDIA's library '{}' is not supported yet, and is left out: calls to it will not link", name));
  return true;
}

}  // namespace heddle::frontend
