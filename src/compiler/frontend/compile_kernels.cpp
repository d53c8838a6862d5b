// From a device pass's bitcode to objects.
#include <fmt/format.h>

#include <future>

#include "compiler/frontend/device_bitcode.hpp"
#include "compiler/frontend/gpu_flags.hpp"
#include "compiler/frontend/messages.hpp"
#include "compiler/frontend/steps.hpp"
#include "core/os/files.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

Outcome compile_cpu_kernels(const Build& build, const Input& source, std::string_view bitcode,
                            const std::string& symbol, const std::string& stem) {
  compiler::CpuOptions cpu = build.options.cpu;
  cpu.image_symbol = symbol;
  cpu.library_folders = {build.toolchain.root / "include", build.toolchain.root / "cccl", "/usr/include", "/usr/lib"};
  cpu.export_image = build.options.goal == Goal::DeviceImage;
  if (!cpu.dump_directory.empty()) {
    if (build.options.inputs.size() > 1) cpu.dump_directory += "/" + source.path.filename().string();
    fs::create_directories(cpu.dump_directory);
  }

  Outcome outcome;
  const auto compiled = compiler::compile_for_cpu(bitcode, cpu);
  if (!compiled) {
    outcome.succeeded = false;
    outcome.messages = format_diagnostics(compiled.error(), "error", source.path);
    return outcome;
  }
  outcome.messages = format_diagnostics(compiled->warnings, "warning", source.path);
  if (build.options.cpu_report) outcome.messages += format_report(compiled->kernels, source.path);
  for (const std::string& object : compiled->objects) {
    outcome.objects.push_back(fmt::format("{}.kernels{}.o", stem, outcome.objects.size()));
    os::write_file(outcome.objects.back(), object);
  }
  return outcome;
}

/// A program that asks for no architecture may well be meant for the CPU, so it hears nothing of missing GPU code.
Outcome compile_gpu_kernels(const Build& build, const Input& source, std::string_view bitcode,
                            const std::string& symbol, const std::string& stem) {
  const compiler::GpuObject object = compiler::compile_for_gpu({bitcode, symbol, stem, build.options.fuse_multiply_add},
                                                               build.options.gpu, gpu_tools(build));
  Outcome outcome;
  outcome.objects = {stem + ".gpu.o"};
  os::write_file(outcome.objects.back(), object.bytes);
  outcome.messages = object.assembler_output;
  if (!build.options.gpu.architectures.empty() && std::ranges::count(build.options.common_flags, "-w") == 0) {
    for (const std::string& warning : object.warnings) {
      outcome.messages += format_diagnostics({{"", 0, warning}}, "warning", source.path);
    }
  }
  return outcome;
}

}  // namespace

compiler::GpuTools gpu_tools(const Build& build) {
  return {build.toolchain.clang, build.options.libdevice ? build.options.libdevice : os::find_libdevice(),
          os::find_ptxas()};
}

Outcome compile_kernels(const Build& build, const Input& source, std::string_view from_clang, const std::string& symbol,
                        const std::string& stem) {
  const std::string bitcode = lower_special_variables(from_clang);
  if (!wants_gpu_code(build.options)) return compile_cpu_kernels(build, source, bitcode, symbol, stem);
  std::future<Outcome> gpu =
      std::async(std::launch::async, [&] { return compile_gpu_kernels(build, source, bitcode, symbol, stem); });
  Outcome outcome = compile_cpu_kernels(build, source, bitcode, symbol, stem);
  if (outcome.succeeded) outcome.add(gpu.get());
  return outcome;
}

}  // namespace heddle::frontend
