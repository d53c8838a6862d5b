#include "compiler/gpu/gpu_compiler.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>

#include <map>

#include "compiler/emit/image_tables.hpp"
#include "compiler/emit/machine.hpp"
#include "compiler/gpu/prepare.hpp"
#include "compiler/lower/arguments.hpp"
#include "core/os/files.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// The PTX that serves an architecture. Newer GPUs gain nothing from PTX of their own, which older drivers refuse.
unsigned ptx_architecture(unsigned architecture) {
  return architecture >= 90 ? 90 : architecture >= kDefaultArchitecture ? kDefaultArchitecture : kOldestArchitecture;
}

/// The first driver of CUDA 12 reads PTX 8.0. The next reads 8.1, which lets a kernel have over 4 KiB of arguments.
const char* ptx_version_for(const Module& module) {
  const DataLayout& layout = module.getDataLayout();
  for (const Function& kernel : module) {
    if (!is_kernel(kernel)) continue;
    uint64_t bytes = 0;
    for (const Argument& argument : kernel.args()) {
      Type* const type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
      const Align alignment =
          argument.hasByValAttr() ? argument.getParamAlign().valueOrOne() : layout.getABITypeAlign(type);
      bytes = alignTo(bytes, alignment) + layout.getTypeAllocSize(type);
    }
    if (bytes > 4096) return "+ptx81";
  }
  return "+ptx80";
}

std::vector<const char*> llvm_options(const GpuArithmetic& arithmetic) {
  std::vector<const char*> options = {
      // With these, the loops of benchmarks/kernels come closest to nvcc's in loads in flight and in registers.
      "-unroll-threshold=600", "-unroll-partial-threshold=160",
      // A structure's loads come before its stores, so that they are in flight together.
      "-ldstmemcpy-glue-max=16"};
  if (!arithmetic.exact_square_root) options.push_back("-nvptx-prec-sqrtf32=0");
  if (!arithmetic.exact_division) {
    options.push_back(arithmetic.approximate_functions ? "-nvptx-prec-divf32=0" : "-nvptx-prec-divf32=1");
  }
  return options;
}

std::string first_error(const os::Finished& finished) {
  for (const StringRef line : split(finished.errors, '\n')) {
    if (line.contains("error") || line.contains("fatal")) return line.trim().str();
  }
  return "status " + std::to_string(finished.status);
}

/// LLVM ends the process when it meets code that a GPU cannot run, so each step has a process of its own.
class Assembler {
 public:
  Assembler(const GpuJob& job, const GpuOptions& options, const GpuTools& tools, GpuProgram& program, GpuObject& object)
      : job_(job), options_(options), tools_(tools), program_(program), object_(object) {}

  void build(const Module& module) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    WriteBitcodeToFile(module, stream);
    os::write_file(file("gpu.bc"), bitcode);
    ptx_version_ = ptx_version_for(module);

    std::set<unsigned> wanted;
    for (const unsigned architecture : options_.architectures) wanted.insert(ptx_architecture(architecture));
    for (const unsigned architecture : wanted) make_ptx(architecture);
    // The source was read as for this architecture, and may need it.
    if (wanted.empty() || (program_.binaries.empty() && *wanted.rbegin() < kDefaultArchitecture)) {
      make_ptx(kDefaultArchitecture);
    }
    if (program_.binaries.empty()) program_.failure = object_.warnings.back();
    std::ranges::reverse(program_.binaries);
  }

 private:
  std::string file(const std::string& suffix) const { return job_.stem.string() + "." + suffix; }
  std::string ptx_file(unsigned architecture) const { return file("compute_" + std::to_string(architecture) + ".ptx"); }

  void make_ptx(unsigned architecture) {
    const std::string name = "sm_" + std::to_string(architecture), output = ptx_file(architecture);
    os::Command command = {tools_.clang,
                           "-cc1",
                           "-triple",
                           "nvptx64-nvidia-cuda",
                           "-target-cpu",
                           name,
                           "-target-feature",
                           ptx_version_,
                           "-O3",
                           "-vectorize-slp",
                           "-fno-verbose-asm",
                           job_.fuse_multiply_add ? "-ffp-contract=fast" : "-ffp-contract=off",
                           "-S",
                           "-o",
                           output,
                           "-x",
                           "ir",
                           file("gpu.bc")};
    for (const char* option : llvm_options(options_.arithmetic)) command.insert(command.end(), {"-mllvm", option});
    const os::Finished finished = os::run(command);
    if (finished.status != 0) {
      object_.warnings.push_back("LLVM cannot compile this file for " + name + ": " + first_error(finished));
      return;
    }
    keep(abi::GpuFormat::Ptx, architecture, output);
    for (const unsigned cubin : options_.cubins) {
      if (tools_.ptxas && ptx_architecture(cubin) == architecture) make_cubin(cubin);
    }
  }

  void make_cubin(unsigned architecture) {
    const std::string name = "sm_" + std::to_string(architecture), output = file(name + ".cubin");
    os::Command command = {*tools_.ptxas, "--gpu-name", name, "--output-file", output};
    append_range(command, options_.ptxas_flags);
    command.push_back(ptx_file(ptx_architecture(architecture)));
    const os::Finished finished = os::run(command);
    if (finished.status != 0) {
      object_.warnings.push_back("there is no cubin for " + name + ", only PTX: " + first_error(finished));
      return;
    }
    object_.assembler_output += finished.output + finished.errors;
    keep(abi::GpuFormat::Cubin, architecture, output);
  }

  void keep(abi::GpuFormat format, unsigned architecture, const std::filesystem::path& path) {
    program_.binaries.push_back({format, architecture, os::read_file(path)});
    if (options_.dump_directory.empty()) return;
    std::filesystem::create_directories(options_.dump_directory);
    os::write_file(options_.dump_directory / path.filename(), program_.binaries.back().bytes);
  }

  const GpuJob& job_;
  const GpuOptions& options_;
  const GpuTools& tools_;
  GpuProgram& program_;
  GpuObject& object_;
  const char* ptx_version_ = nullptr;
};

/// One warning for each reason.
void warn_of_missing_kernels(const GpuProgram& program, GpuObject& object) {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, reason] : program.missing_kernels) names[reason].push_back("'" + demangle(name) + "'");
  for (const auto& [reason, kernels] : names) {
    object.warnings.push_back("there is no GPU code for " + join(kernels, ", ") + ": " + reason);
  }
}

}  // namespace

GpuObject compile_for_gpu(const GpuJob& job, const GpuOptions& options, const GpuTools& tools) {
  LLVMContext context;
  GpuObject object;
  GpuProgram program;
  if (auto module = parseBitcodeFile(MemoryBufferRef(job.device_bitcode, "device"), context)) {
    program = prepare_for_gpu(**module, options, tools.libdevice);
    warn_of_missing_kernels(program, object);
    const bool has_code = !program.variables.empty() || any_of(**module, [](const Function& function) {
      return !function.isDeclaration() && function.hasExternalLinkage();
    });
    if (has_code) Assembler(job, options, tools, program, object).build(**module);
  } else {
    program.failure = "the device code cannot be read: " + toString(module.takeError());
  }

  const Machine machine(targets().back(), false);
  Module tables("gpu", context);
  tables.setTargetTriple(machine.llvm_machine().getTargetTriple());
  tables.setDataLayout(machine.llvm_machine().createDataLayout());
  machine.adopt(tables);
  define_gpu_code(tables, program, job.image_symbol);
  object.bytes = machine.compile(tables);
  return object;
}

}  // namespace heddle::compiler
