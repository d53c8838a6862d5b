// From one source to its objects: Clang's passes, and the files that they read.
#include <fmt/format.h>
#include <unistd.h>

#include <future>

#include "compiler/frontend/dependencies.hpp"
#include "compiler/frontend/device_bitcode.hpp"
#include "compiler/frontend/device_link.hpp"
#include "compiler/frontend/gpu_files.hpp"
#include "compiler/frontend/messages.hpp"
#include "compiler/frontend/precompiled_header.hpp"
#include "compiler/frontend/repairs.hpp"
#include "compiler/frontend/steps.hpp"
#include "compiler/ir/launch_hints.hpp"
#include "core/cache/cached_build.hpp"
#include "core/cache/digest.hpp"
#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

Outcome join_passes(Outcome host, const Outcome& device) {
  host.succeeded &= device.succeeded;
  host.messages = merge_diagnostics(host.messages, device.messages);
  append(host.files_read, device.files_read);
  append(host.search_path, device.search_path);
  return host;
}

fs::path object_for(const Build& build, const Input& source) {
  if (build.options.goal == Goal::Objects && !build.options.output.empty()) return build.options.output;
  return build.options.output_directory / source.path.filename().replace_extension(
                                              build.options.gpu_file ? extension_of(*build.options.gpu_file) : ".o");
}

/// Unique among the objects of any program, and the same whenever one command is repeated.
std::string image_symbol(const Build& build, const Input& source) {
  if (build.options.goal == Goal::DeviceImage) return cache::kDeviceImageSymbol;
  return kImageSymbolPrefix +
         cache::digest(fmt::format("{} {} {} {} {}", fs::absolute(source.path).string(), build.options.output.string(),
                                   fmt::join(build.options.common_flags, " "), fmt::join(build.options.host_flags, " "),
                                   fs::is_regular_file(source.path) ? os::read_file(source.path) : ""));
}

/// Runs one of Clang's passes.
Outcome run_pass(const Build& build, Pass pass, const Input& source, const std::string& symbol, const std::string& stem,
                 const Words& output_flags) {
  os::Command command = build.toolchain.compile(pass, build.options, source, symbol);
  const bool preprocesses = build.options.goal < Goal::Objects;
  if (source.language == Language::Cuda && !preprocesses) {
    append(command, precompiled_header_flags(build.toolchain, pass, build.options, stem));
  }
  const bool lists_files = build.options.dependencies.wanted || build.options.cache_entry;
  const bool all_files = build.options.dependencies.system_headers || build.options.cache_entry;
  if (lists_files) append(command, {all_files ? "-MD" : "-MMD", "-MT", "output", "-MF", stem + ".d"});
  if (build.options.cache_entry) append(command, {"-Xclang", "-v"});
  if (isatty(STDERR_FILENO)) command.emplace_back("-fcolor-diagnostics");
  append(command, preprocesses ? Words{"-E", "-o", "-"} : output_flags);

  Outcome outcome = build.run(command);
  for (Repairs repairs(build.toolchain.root / "include/cuda"); !outcome.succeeded && repairs.mend(outcome.messages);) {
    os::Command again = command;
    append(again, repairs.write(stem));
    outcome = build.run(again);
  }
  if (build.options.cache_entry) outcome.search_path = take_search_path(outcome.messages);
  if (lists_files && outcome.succeeded) outcome.files_read = parse_make_rule(os::read_file(stem + ".d"));
  std::erase(outcome.files_read, build.toolchain.precompiled_source());
  return outcome;
}

Outcome compile_host(const Build& build, const Input& source, const std::string& symbol, const fs::path& object,
                     const std::string& stem) {
  Outcome outcome = run_pass(build, Pass::Host, source, symbol, stem, {"-c", "--output=" + object.string()});
  outcome.objects = {object};
  return outcome;
}

Outcome run_device_pass(const Build& build, const Input& source, const std::string& symbol, const std::string& stem) {
  const std::string launches = stem + ".launches";
  Words flags = build.toolchain.list_launches(launches);
  append(flags, {"-c", "-emit-llvm", "-o", "-"});
  Outcome outcome = run_pass(build, Pass::Device, source, symbol, stem + ".device", flags);
  if (!outcome.succeeded || build.options.goal < Goal::Objects) return outcome;
  if (const std::vector<Diagnostic> errors = find_oversized_arguments(outcome.output); !errors.empty()) {
    outcome.succeeded = false;
    outcome.messages += format_diagnostics(errors, "error", source.path);
  } else if (fs::exists(launches)) {
    outcome.output = compiler::note_launch_hints(std::move(outcome.output), os::read_file(launches));
  }
  return outcome;
}

Outcome compile_gpu_file(const Build& build, const Input& source, const std::string& stem) {
  const std::string symbol = image_symbol(build, source);
  Outcome outcome = run_device_pass(build, source, symbol, stem);
  const std::string bitcode = std::exchange(outcome.output, "");
  if (outcome.succeeded) {
    os::write_file(object_for(build, source),
                   make_gpu_file(*build.options.gpu_file, {bitcode, symbol, stem, build.options.fuse_multiply_add},
                                 build.options.gpu, gpu_tools(build)));
  }
  return outcome;
}

/// Keeps the device code as it is, for the device link.
Outcome compile_relocatable(const Build& build, const Input& source, const std::string& stem) {
  const std::string symbol = image_symbol(build, source);
  std::future<Outcome> host =
      std::async(std::launch::async, [&] { return compile_host(build, source, symbol, stem + ".host.o", stem); });
  const Outcome device = run_device_pass(build, source, symbol, stem);
  Outcome outcome = join_passes(host.get(), device);
  outcome.objects = {build.options.goal == Goal::Objects ? object_for(build, source).string() : stem + ".o"};
  if (outcome.succeeded) embed_device_unit(stem + ".host.o", {symbol, device.output}, outcome.objects[0]);
  return outcome;
}

/// The host pass runs beside both the device pass and the kernels' compilation.
Outcome compile_cuda(const Build& build, const Input& source, const std::string& stem) {
  const std::string symbol = image_symbol(build, source);
  std::future<Outcome> host = std::async(std::launch::async, [&] {
    return build.options.goal == Goal::DeviceImage ? Outcome{} : compile_host(build, source, symbol, stem + ".o", stem);
  });
  Outcome device = run_device_pass(build, source, symbol, stem);
  const bool compiles = build.options.goal >= Goal::Objects;
  const Outcome kernels =
      device.succeeded && compiles ? compile_kernels(build, source, device.output, symbol, stem) : Outcome{};

  Outcome outcome = join_passes(host.get(), device);
  outcome.add(kernels);
  // As with nvcc, -E shows the source as device code sees it.
  if (!compiles) outcome.output = std::move(device.output);
  return outcome;
}

void list_dependencies(const Build& build, const Input& source, Outcome& outcome) {
  const DependencyOptions& wanted = build.options.dependencies;
  const bool names_output = build.options.goal > Goal::Objects && !build.options.output.empty();
  const fs::path target = names_output ? build.options.output : object_for(build, source);
  Paths files = {source.path};
  append(files, outcome.files_read);
  const std::string rule = format_make_rule(wanted, target, files);
  if (build.options.goal == Goal::ListDependencies) outcome.output = wanted.file.empty() ? rule : "";
  if (!wanted.file.empty()) {
    os::write_file(wanted.file, rule);
  } else if (build.options.goal != Goal::ListDependencies) {
    os::write_file(object_for(build, source).replace_extension(".d"), rule);
  }
}

}  // namespace

Outcome translate(const Build& build, std::size_t index) {
  const Input& input = build.options.inputs[index];
  Outcome outcome;
  if (input.language == Language::LinkerInput) {
    outcome.objects = {input.path};
    return outcome;
  }

  // The linker's messages and an archive's members show this name. It leaves room for suffixes.
  constexpr std::size_t kLongestName = 128;
  const std::string stem =
      build.scratch / fmt::format("{}-{}", index, input.path.stem().string().substr(0, kLongestName));
  if (input.language != Language::Cuda) {
    outcome = compile_host(
        build, input, "", build.options.goal == Goal::Objects ? object_for(build, input) : fs::path(stem + ".o"), stem);
  } else if (build.options.gpu_file && build.options.goal == Goal::Objects) {
    outcome = compile_gpu_file(build, input, stem);
  } else if (build.options.relocatable_device_code && build.options.goal >= Goal::Objects &&
             build.options.goal != Goal::DeviceImage) {
    outcome = compile_relocatable(build, input, stem);
  } else {
    outcome = compile_cuda(build, input, stem);
    if (outcome.succeeded && build.options.goal == Goal::Objects) {
      outcome.add(build.run(build.toolchain.merge(outcome.objects, object_for(build, input))));
    }
  }
  if (outcome.succeeded && build.options.dependencies.wanted) list_dependencies(build, input, outcome);
  if (outcome.succeeded && build.options.cache_entry) {
    outcome.inputs = header_inputs(outcome.files_read, outcome.search_path);
  }
  return outcome;
}

}  // namespace heddle::frontend
