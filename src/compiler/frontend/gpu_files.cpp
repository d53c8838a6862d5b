#include "compiler/frontend/gpu_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/os/files.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

fs::path beside_ptxas(const compiler::GpuTools& tools, const char* name, GpuFile kind) {
  if (tools.ptxas && fs::exists(tools.ptxas->parent_path() / name)) return tools.ptxas->parent_path() / name;
  throw UsageError(
      fmt::format("-{} needs NVIDIA's {}: set CUDA_HOME to a toolkit, or use -ptx", extension_of(kind) + 1, name));
}

/// Each of `files` is named like `STEM.sm_80.cubin` or `STEM.compute_80.ptx`.
std::string bundle(const fs::path& fatbinary, const Paths& files, const fs::path& output) {
  os::Command command = {fatbinary, "-64", "--create=" + output.string()};
  for (const fs::path& file : files) {
    const std::string name = file.stem(), architecture = name.substr(name.rfind('_') + 1);
    command.push_back(fmt::format("--image3=kind={},sm={},file={}", file.extension() == ".ptx" ? "ptx" : "elf",
                                  architecture, file.filename().string()));
  }
  const os::Finished finished = os::run(command, files.front().parent_path());
  if (finished.status != 0) throw UsageError("fatbinary failed: " + finished.errors);
  return os::read_file(output);
}

}  // namespace

const char* extension_of(GpuFile kind) {
  return kind == GpuFile::Ptx ? ".ptx" : kind == GpuFile::Cubin ? ".cubin" : ".fatbin";
}

std::string make_gpu_file(GpuFile kind, const compiler::GpuJob& job, compiler::GpuOptions options,
                          const compiler::GpuTools& tools) {
  if (kind != GpuFile::Fatbin && options.architectures.size() > 1) {
    throw UsageError(fmt::format("-{} takes one architecture; -fatbin takes several", extension_of(kind) + 1));
  }
  if (options.architectures.empty()) options.architectures = {compiler::kDefaultArchitecture};
  if (kind != GpuFile::Fatbin) options.cubins = kind == GpuFile::Cubin ? options.architectures : std::set<unsigned>{};
  const fs::path tool =
      kind == GpuFile::Ptx ? fs::path() : beside_ptxas(tools, kind == GpuFile::Cubin ? "ptxas" : "fatbinary", kind);

  // The names in here hold nothing of the user's, so fatbinary's lists can take them.
  const os::TemporaryDirectory scratch;
  options.dump_directory = scratch.path() / "products";
  fs::create_directory(options.dump_directory);
  compiler::GpuJob renamed = job;
  renamed.stem = scratch.path() / "code";
  const compiler::GpuObject object = compiler::compile_for_gpu(renamed, options, tools);
  if (!object.warnings.empty()) throw UsageError(fmt::to_string(fmt::join(object.warnings, "\n")));

  const Paths files(fs::directory_iterator(options.dump_directory), {});
  if (files.empty()) throw UsageError("there is no kernel or device variable to put in the file");
  if (kind == GpuFile::Fatbin) return bundle(tool, files, fs::absolute(scratch.path() / "bundle"));
  return os::read_file(*std::ranges::find(files, extension_of(kind), &fs::path::extension));
}

}  // namespace heddle::frontend
