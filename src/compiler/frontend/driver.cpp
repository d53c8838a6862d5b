#include "compiler/frontend/driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/ThreadPool.h>
#include <unistd.h>

#include <cstdio>
#include <future>

#include "compiler/frontend/dependencies.hpp"
#include "compiler/frontend/device_link.hpp"
#include "compiler/frontend/gpu_files.hpp"
#include "compiler/frontend/gpu_flags.hpp"
#include "compiler/frontend/managed_variables.hpp"
#include "compiler/frontend/messages.hpp"
#include "compiler/frontend/precompiled_header.hpp"
#include "compiler/frontend/repairs.hpp"
#include "compiler/frontend/texture_references.hpp"
#include "compiler/ir/launch_hints.hpp"
#include "core/cache/cached_build.hpp"
#include "core/cache/digest.hpp"
#include "core/os/files.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

void print(std::FILE* stream, std::string_view text) { fmt::print(stream, "{}", text); }

/// What came of one or more steps.
struct Outcome {
  bool succeeded = true;
  std::string messages;
  /// The object files made, and what was printed in place of one.
  Words objects;
  std::string output;
  Paths files_read, search_path;
  cache::BuildInputs inputs;

  /// Takes in the result of a further step.
  void add(const Outcome& step) {
    succeeded &= step.succeeded;
    messages += step.messages;
    append(objects, step.objects);
  }
};

Outcome join_passes(Outcome host, const Outcome& device) {
  host.succeeded &= device.succeeded;
  host.messages = merge_diagnostics(host.messages, device.messages);
  append(host.files_read, device.files_read);
  append(host.search_path, device.search_path);
  return host;
}

class Driver {
 public:
  Driver(const Options& options, const Toolchain& toolchain, const fs::path& scratch)
      : options_(options), toolchain_(toolchain), scratch_(scratch) {}

  bool build() {
    std::vector<std::future<Outcome>> outcomes;
    llvm::DefaultThreadPool pool;
    for (std::size_t index = 0; index < options_.inputs.size(); ++index) {
      // A packaged task carries an exception back to this thread, which LLVM's pool alone would not.
      auto task = std::make_shared<std::packaged_task<Outcome()>>([this, index] { return translate(index); });
      outcomes.push_back(task->get_future());
      pool.async([task] { (*task)(); });
    }

    Outcome all;
    for (std::future<Outcome>& future : outcomes) {
      Outcome outcome = future.get();
      print(stderr, outcome.messages);
      all.succeeded &= outcome.succeeded;
      all.output += outcome.output;
      append(all.objects, outcome.objects);
      all.inputs.merge(std::move(outcome.inputs));
    }
    if (!all.succeeded) return false;
    if (options_.goal > Goal::Objects) return link(all);
    if (options_.goal < Goal::Objects && !options_.output.empty() && !all.output.empty()) {
      os::write_file(options_.output, all.output);
    } else {
      print(stdout, all.output);
    }
    return true;
  }

 private:
  Outcome run(const os::Command& command) const {
    Outcome outcome;
    if (options_.verbose) {
      std::string line = "#$";
      for (const std::string& word : command) line += ' ' + quote(word);
      print(stderr, line + '\n');
    }
    os::Finished finished = os::run(command);
    outcome.succeeded = finished.status == 0;
    outcome.output = std::move(finished.output);
    outcome.messages = std::move(finished.errors);
    if (!outcome.succeeded && outcome.messages.empty()) {
      outcome.messages = fmt::format("heddlecc: error: {} ended with status {}\n", command[0], finished.status);
    }
    return outcome;
  }

  /// Runs one of Clang's passes. `stem` starts the names of its scratch files.
  Outcome run_pass(Pass pass, const Input& source, const std::string& symbol, const std::string& stem,
                   const Words& output_flags) const {
    os::Command command = toolchain_.compile(pass, options_, source, symbol);
    const bool preprocesses = options_.goal < Goal::Objects;
    if (source.language == Language::Cuda && !preprocesses) {
      append(command, precompiled_header_flags(toolchain_, pass, options_, stem));
    }
    const bool lists_files = options_.dependencies.wanted || options_.cache_entry;
    const bool all_files = options_.dependencies.system_headers || options_.cache_entry;
    if (lists_files) append(command, {all_files ? "-MD" : "-MMD", "-MT", "output", "-MF", stem + ".d"});
    if (options_.cache_entry) append(command, {"-Xclang", "-v"});
    if (isatty(STDERR_FILENO)) command.emplace_back("-fcolor-diagnostics");
    append(command, preprocesses ? Words{"-E", "-o", "-"} : output_flags);

    Outcome outcome = run(command);
    for (Repairs repairs(toolchain_.root / "include/cuda"); !outcome.succeeded && repairs.mend(outcome.messages);) {
      os::Command again = command;
      append(again, repairs.write(stem));
      outcome = run(again);
    }
    if (options_.cache_entry) outcome.search_path = take_search_path(outcome.messages);
    if (lists_files && outcome.succeeded) outcome.files_read = parse_make_rule(os::read_file(stem + ".d"));
    std::erase(outcome.files_read, toolchain_.precompiled_source());
    return outcome;
  }

  /// Unique among the objects of any program, and the same whenever one command is repeated.
  std::string image_symbol(const Input& source) const {
    if (options_.goal == Goal::DeviceImage) return cache::kDeviceImageSymbol;
    return kImageSymbolPrefix +
           cache::digest(fmt::format("{} {} {} {} {}", fs::absolute(source.path).string(), options_.output.string(),
                                     fmt::join(options_.common_flags, " "), fmt::join(options_.host_flags, " "),
                                     fs::is_regular_file(source.path) ? os::read_file(source.path) : ""));
  }

  /// Turns the bitcode of a device pass into objects, for both kinds of device at once.
  Outcome compile_kernels(const Input& source, std::string_view from_clang, const std::string& symbol,
                          const std::string& stem) const {
    const std::string bitcode = lower_texture_references(indirect_managed_variables(from_clang));
    if (!wants_gpu_code(options_)) return compile_cpu_kernels(source, bitcode, symbol, stem);
    std::future<Outcome> gpu =
        std::async(std::launch::async, [&] { return compile_gpu_kernels(source, bitcode, symbol, stem); });
    Outcome outcome = compile_cpu_kernels(source, bitcode, symbol, stem);
    if (outcome.succeeded) outcome.add(gpu.get());
    return outcome;
  }

  Outcome compile_cpu_kernels(const Input& source, std::string_view bitcode, const std::string& symbol,
                              const std::string& stem) const {
    compiler::CpuOptions cpu = options_.cpu;
    cpu.image_symbol = symbol;
    cpu.library_folders = {toolchain_.root / "include", toolchain_.root / "cccl", "/usr/include", "/usr/lib"};
    cpu.export_image = options_.goal == Goal::DeviceImage;
    if (!cpu.dump_directory.empty()) {
      if (options_.inputs.size() > 1) cpu.dump_directory += "/" + source.path.filename().string();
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
    if (options_.cpu_report) outcome.messages += format_report(compiled->kernels, source.path);
    for (const std::string& object : compiled->objects) {
      outcome.objects.push_back(fmt::format("{}.kernels{}.o", stem, outcome.objects.size()));
      os::write_file(outcome.objects.back(), object);
    }
    return outcome;
  }

  std::optional<fs::path> libdevice() const { return options_.libdevice ? options_.libdevice : os::find_libdevice(); }
  compiler::GpuTools gpu_tools() const { return {toolchain_.clang, libdevice(), os::find_ptxas()}; }

  /// A program that asks for no architecture may well be meant for the CPU, so it hears nothing of missing GPU code.
  Outcome compile_gpu_kernels(const Input& source, std::string_view bitcode, const std::string& symbol,
                              const std::string& stem) const {
    const compiler::GpuObject object =
        compiler::compile_for_gpu({bitcode, symbol, stem, options_.fuse_multiply_add}, options_.gpu, gpu_tools());
    Outcome outcome;
    outcome.objects = {stem + ".gpu.o"};
    os::write_file(outcome.objects.back(), object.bytes);
    outcome.messages = object.assembler_output;
    if (!options_.gpu.architectures.empty() && std::ranges::count(options_.common_flags, "-w") == 0) {
      for (const std::string& warning : object.warnings) {
        outcome.messages += format_diagnostics({{"", 0, warning}}, "warning", source.path);
      }
    }
    return outcome;
  }

  Outcome compile_host(const Input& source, const std::string& symbol, const fs::path& object,
                       const std::string& stem) const {
    Outcome outcome = run_pass(Pass::Host, source, symbol, stem, {"-c", "--output=" + object.string()});
    outcome.objects = {object};
    return outcome;
  }

  Outcome run_device_pass(const Input& source, const std::string& symbol, const std::string& stem) const {
    const std::string launches = stem + ".launches";
    Words flags = toolchain_.list_launches(launches);
    append(flags, {"-c", "-emit-llvm", "-o", "-"});
    Outcome outcome = run_pass(Pass::Device, source, symbol, stem + ".device", flags);
    if (outcome.succeeded && fs::exists(launches))
      outcome.output = compiler::note_launch_hints(std::move(outcome.output), os::read_file(launches));
    return outcome;
  }

  Outcome compile_gpu_file(const Input& source, const std::string& stem) const {
    const std::string symbol = image_symbol(source);
    Outcome outcome = run_device_pass(source, symbol, stem);
    const std::string bitcode = std::exchange(outcome.output, "");
    if (outcome.succeeded) {
      os::write_file(object_for(source),
                     make_gpu_file(*options_.gpu_file, {bitcode, symbol, stem, options_.fuse_multiply_add},
                                   options_.gpu, gpu_tools()));
    }
    return outcome;
  }

  /// Keeps the device code as it is, for the device link.
  Outcome compile_relocatable(const Input& source, const std::string& stem) const {
    const std::string symbol = image_symbol(source);
    std::future<Outcome> host =
        std::async(std::launch::async, [&] { return compile_host(source, symbol, stem + ".host.o", stem); });
    const Outcome device = run_device_pass(source, symbol, stem);
    Outcome outcome = join_passes(host.get(), device);
    outcome.objects = {options_.goal == Goal::Objects ? object_for(source).string() : stem + ".o"};
    if (outcome.succeeded) embed_device_unit(stem + ".host.o", {symbol, device.output}, outcome.objects[0]);
    return outcome;
  }

  /// The host pass runs beside both the device pass and the kernels' compilation.
  Outcome compile_cuda(const Input& source, const std::string& stem) const {
    const std::string symbol = image_symbol(source);
    std::future<Outcome> host = std::async(std::launch::async, [&] {
      return options_.goal == Goal::DeviceImage ? Outcome{} : compile_host(source, symbol, stem + ".o", stem);
    });
    Outcome device = run_device_pass(source, symbol, stem);
    const bool compiles = options_.goal >= Goal::Objects;
    const Outcome kernels =
        device.succeeded && compiles ? compile_kernels(source, device.output, symbol, stem) : Outcome{};

    Outcome outcome = join_passes(host.get(), device);
    outcome.add(kernels);
    // As with nvcc, -E shows the source as device code sees it.
    if (!compiles) outcome.output = std::move(device.output);
    return outcome;
  }

  fs::path object_for(const Input& source) const {
    if (options_.goal == Goal::Objects && !options_.output.empty()) return options_.output;
    return options_.output_directory /
           source.path.filename().replace_extension(options_.gpu_file ? extension_of(*options_.gpu_file) : ".o");
  }

  void list_dependencies(const Input& source, Outcome& outcome) const {
    const DependencyOptions& wanted = options_.dependencies;
    const bool names_output = options_.goal > Goal::Objects && !options_.output.empty();
    const fs::path target = names_output ? options_.output : object_for(source);
    Paths files = {source.path};
    append(files, outcome.files_read);
    const std::string rule = format_make_rule(wanted, target, files);
    if (options_.goal == Goal::ListDependencies) outcome.output = wanted.file.empty() ? rule : "";
    if (!wanted.file.empty()) {
      os::write_file(wanted.file, rule);
    } else if (options_.goal != Goal::ListDependencies) {
      os::write_file(object_for(source).replace_extension(".d"), rule);
    }
  }

  /// Does all that concerns one input alone.
  Outcome translate(std::size_t index) const {
    const Input& input = options_.inputs[index];
    Outcome outcome;
    if (input.language == Language::LinkerInput) {
      outcome.objects = {input.path};
      return outcome;
    }

    // The linker's messages and an archive's members show this name.
    const std::string stem = scratch_ / fmt::format("{}-{}", index, input.path.stem().string());
    if (input.language != Language::Cuda) {
      outcome =
          compile_host(input, "", options_.goal == Goal::Objects ? object_for(input) : fs::path(stem + ".o"), stem);
    } else if (options_.gpu_file && options_.goal == Goal::Objects) {
      outcome = compile_gpu_file(input, stem);
    } else if (options_.relocatable_device_code && options_.goal >= Goal::Objects &&
               options_.goal != Goal::DeviceImage) {
      outcome = compile_relocatable(input, stem);
    } else {
      outcome = compile_cuda(input, stem);
      if (outcome.succeeded && options_.goal == Goal::Objects) {
        outcome.add(run(toolchain_.merge(outcome.objects, object_for(input))));
      }
    }
    if (outcome.succeeded && options_.dependencies.wanted) list_dependencies(input, outcome);
    if (outcome.succeeded && options_.cache_entry) {
      outcome.inputs = header_inputs(outcome.files_read, outcome.search_path);
    }
    return outcome;
  }

  /// The objects, and the archives that -l names in the folders that -L does.
  Paths files_to_link(const Words& objects) const {
    Paths files(objects.begin(), objects.end());
    for (const std::string& name : options_.libraries) {
      for (const fs::path& folder : options_.library_directories) {
        const fs::path archive = folder / (name.starts_with(':') ? name.substr(1) : "lib" + name + ".a");
        if (fs::exists(folder / ("lib" + name + ".so"))) break;
        if (!fs::exists(archive)) continue;
        files.push_back(archive);
        break;
      }
    }
    return files;
  }

  /// Compiles the relocatable device code in `objects`, if there is any.
  Outcome link_device_code(const Words& objects) const {
    const std::vector<DeviceUnit> units = find_unlinked_units(files_to_link(objects));
    if (units.empty() && options_.goal != Goal::DeviceLink) return {};
    std::string names;
    for (const DeviceUnit& unit : units) names += unit.symbol;
    const std::string symbol = kImageSymbolPrefix + cache::digest(names), stem = scratch_ / "device-link";

    os::write_file(stem + ".c", registration_source(symbol, units));
    std::future<Outcome> registration = std::async(std::launch::async, [&] {
      return run({toolchain_.clang, "-x", "c", "-fPIC", "-c", stem + ".c", "-o", stem + ".o"});
    });
    Outcome outcome;
    if (!units.empty()) outcome = compile_kernels({"device link", Language::Cuda}, link_bitcode(units), symbol, stem);
    outcome.add(registration.get());
    outcome.objects.push_back(stem + ".o");
    return outcome;
  }

  bool link(Outcome& compiled) const {
    Outcome device = options_.goal == Goal::Archive ? Outcome{} : link_device_code(compiled.objects);
    if (device.succeeded && options_.goal == Goal::DeviceLink) {
      device.add(run(toolchain_.merge(device.objects, linked_output(options_))));
    }
    print(stderr, device.messages);
    if (!device.succeeded || options_.goal == Goal::DeviceLink) return device.succeeded;
    append(compiled.objects, device.objects);

    const fs::path output = options_.cache_entry ? scratch_ / "output" : linked_output(options_);
    const fs::path rule = scratch_ / "link.d";
    if (options_.goal == Goal::Archive) fs::remove(output);
    os::Command command = toolchain_.link(options_, compiled.objects, output);
    if (options_.cache_entry) append(command, {"-Xlinker", "--dependency-file=" + rule.string()});

    const Outcome linked = run(command);
    print(stderr, linked.messages);
    print(options_.cache_entry ? stderr : stdout, linked.output);
    if (linked.succeeded && options_.cache_entry) {
      compiled.inputs.merge(library_inputs(parse_make_rule(os::read_file(rule)), options_.library_directories));
      print_cache_entry(std::move(compiled.inputs), os::read_file(output));
    }
    return linked.succeeded;
  }

  void print_cache_entry(cache::BuildInputs inputs, std::string_view product) const {
    inputs.files.insert({os::executable_path(), toolchain_.clang, toolchain_.linker()});
    inputs.files.insert(options_.response_files.begin(), options_.response_files.end());
    for (const auto& tool : {libdevice(), os::find_ptxas()}) {
      if (tool && wants_gpu_code(options_)) inputs.files.insert(*tool);
    }
    // The linker tidies the paths that it reports.
    inputs.forget_inside(scratch_.lexically_normal());
    if (!options_.transient_directory.empty()) inputs.forget_inside(options_.transient_directory);
    // A hit would not write these other files.
    const bool writes_more =
        options_.dependencies.wanted || !options_.cpu.dump_directory.empty() || !options_.gpu.dump_directory.empty();
    print(stdout, cache::pack_build(product, writes_more ? std::nullopt : cache::record_inputs(inputs, started_)));
  }

  const Options& options_;
  const Toolchain& toolchain_;
  const fs::path& scratch_;
  const cache::FileTime started_ = cache::file_time_now();
};

}  // namespace

bool build(const Options& options, const Toolchain& toolchain, const fs::path& scratch) {
  return Driver(options, toolchain, scratch).build();
}

fs::path linked_output(const Options& options) {
  if (!options.output.empty()) return options.output;
  return options.output_directory / (options.goal == Goal::Archive      ? "a.a"
                                     : options.goal == Goal::DeviceLink ? "a_dlink.o"
                                                                        : "a.out");
}

}  // namespace heddle::frontend
