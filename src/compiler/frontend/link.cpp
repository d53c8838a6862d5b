// From objects to a program or library, with the device link that comes before.
#include <future>

#include "compiler/frontend/dependencies.hpp"
#include "compiler/frontend/device_link.hpp"
#include "compiler/frontend/driver.hpp"
#include "compiler/frontend/gpu_flags.hpp"
#include "compiler/frontend/steps.hpp"
#include "core/cache/cached_build.hpp"
#include "core/cache/digest.hpp"
#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

/// The objects, and the archives that -l names in the folders that -L does.
Paths files_to_link(const Build& build, const Words& objects) {
  Paths files(objects.begin(), objects.end());
  for (const std::string& name : build.options.libraries) {
    for (const fs::path& folder : build.options.library_directories) {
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
Outcome link_device_code(const Build& build, const Words& objects) {
  const std::vector<DeviceUnit> units = find_unlinked_units(files_to_link(build, objects));
  if (units.empty() && build.options.goal != Goal::DeviceLink) return {};
  std::string names;
  for (const DeviceUnit& unit : units) names += unit.symbol;
  const std::string symbol = kImageSymbolPrefix + cache::digest(names), stem = build.scratch / "device-link";

  os::write_file(stem + ".c", registration_source(symbol, units));
  std::future<Outcome> registration = std::async(std::launch::async, [&] {
    return build.run({build.toolchain.clang, "-x", "c", "-fPIC", "-c", stem + ".c", "-o", stem + ".o"});
  });
  Outcome outcome;
  if (!units.empty())
    outcome = compile_kernels(build, {"device link", Language::Cuda}, link_bitcode(units), symbol, stem);
  outcome.add(registration.get());
  outcome.objects.push_back(stem + ".o");
  return outcome;
}

void print_cache_entry(const Build& build, cache::BuildInputs inputs, std::string_view product) {
  inputs.files.insert({os::executable_path(), build.toolchain.clang, build.toolchain.linker()});
  inputs.files.insert(build.options.response_files.begin(), build.options.response_files.end());
  const compiler::GpuTools tools = gpu_tools(build);
  for (const auto& tool : {tools.libdevice, tools.ptxas}) {
    if (tool && wants_gpu_code(build.options)) inputs.files.insert(*tool);
  }
  // The linker tidies the paths that it reports.
  inputs.forget_inside(build.scratch.lexically_normal());
  if (!build.options.transient_directory.empty()) inputs.forget_inside(build.options.transient_directory);
  // A hit would not write these other files.
  const bool writes_more = build.options.dependencies.wanted || !build.options.cpu.dump_directory.empty() ||
                           !build.options.gpu.dump_directory.empty();
  print(stdout, cache::pack_build(product, writes_more ? std::nullopt : cache::record_inputs(inputs, build.started)));
}

}  // namespace

bool link(const Build& build, Outcome& compiled) {
  Outcome device = build.options.goal == Goal::Archive ? Outcome{} : link_device_code(build, compiled.objects);
  if (device.succeeded && build.options.goal == Goal::DeviceLink) {
    device.add(build.run(build.toolchain.merge(device.objects, linked_output(build.options))));
  }
  print(stderr, device.messages);
  if (!device.succeeded || build.options.goal == Goal::DeviceLink) return device.succeeded;
  append(compiled.objects, device.objects);

  const fs::path output = build.options.cache_entry ? build.scratch / "output" : linked_output(build.options);
  const fs::path rule = build.scratch / "link.d";
  if (build.options.goal == Goal::Archive) fs::remove(output);
  os::Command command = build.toolchain.link(build.options, compiled.objects, output);
  if (build.options.cache_entry) append(command, {"-Xlinker", "--dependency-file=" + rule.string()});

  const Outcome linked = build.run(command);
  print(stderr, linked.messages);
  print(build.options.cache_entry ? stderr : stdout, linked.output);
  if (linked.succeeded && build.options.cache_entry) {
    compiled.inputs.merge(library_inputs(parse_make_rule(os::read_file(rule)), build.options.library_directories));
    print_cache_entry(build, std::move(compiled.inputs), os::read_file(output));
  }
  return linked.succeeded;
}

fs::path linked_output(const Options& options) {
  if (!options.output.empty()) return options.output;
  return options.output_directory / (options.goal == Goal::Archive      ? "a.a"
                                     : options.goal == Goal::DeviceLink ? "a_dlink.o"
                                                                        : "a.out");
}

}  // namespace heddle::frontend
