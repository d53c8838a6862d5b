#include "heddle/compile.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "core/cache/cached_build.hpp"
#include "core/cache/fields.hpp"
#include "core/fork.hpp"
#include "core/image.hpp"
#include "core/made_once.hpp"
#include "core/os/files.hpp"
#include "core/os/home.hpp"
#include "core/os/nvidia_files.hpp"
#include "core/symbol_name.hpp"
#include "core/vendor_compiler.hpp"
#include "runtime/server.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// Each instantiation is named by a variable `kInstance<INDEX, &KERNEL>`, whose symbol tells which kernel that is,
/// however the user spelt its template arguments.
constexpr std::string_view kInstance = "__heddle_instance";

/// Makes the compiler report `text` as the file `name`, and not as the temporary file that holds it.
std::string as_file(std::string_view name, std::string_view text) {
  std::string file = "#line 1 \"";
  for (const char c : name) {
    if (c == '"' || c == '\\') file += '\\';
    file += c == '\n' || c == '\r' ? ' ' : c;
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return file.append("\"\n").append(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)) + "\n\n";
}

std::string text_with_defines(const Source& source) {
  std::ostringstream defines;
  for (const auto& [name, value] : source.defines) defines << "#define " << name << ' ' << value << '\n';
  return as_file("<defines>", defines.str()) + as_file(source.name, source.text);
}

std::string main_file(const Source& source) {
  std::ostringstream instances;
  if (!source.instantiate.empty()) {
    instances << "template <int kIndex, auto kKernel> __attribute__((used)) __device__ char " << kInstance << ";\n";
  }
  for (std::size_t index = 0; index < source.instantiate.size(); ++index) {
    instances << "static char* const " << kInstance << index << " = &" << kInstance << '<' << index << ", &"
              << source.instantiate[index] << " >;\n";
  }
  return text_with_defines(source) + as_file("<instantiate>", instances.str());
}

cache::Build build(const Source& source) {
  os::Command command = {compiler_path(), "--cache-entry", "--device-image", "--cpu=native"};
  for (std::string& flag : os::native_gpu_flags()) command.push_back(std::move(flag));
  command.insert(command.end(), source.flags.begin(), source.flags.end());
  const std::string text = main_file(source);

  std::string request;
  // Only a flag can name a path that depends on the working folder.
  cache::append_field(request, source.flags.empty() ? "" : fs::current_path().native());
  cache::append_field(request, std::to_string(command.size()));
  for (const std::string& word : command) cache::append_field(request, word);
  cache::append_field(request, text);
  for (const auto& [name, header] : source.headers) {
    cache::append_field(request, name);
    cache::append_field(request, header);
  }

  return cache::cached_build(std::move(request), [&] {
    const os::TemporaryDirectory folder;
    const fs::path main = folder.path() / "source.cu", include = folder.path() / "include";
    fs::create_directory(include);
    os::write_file(main, text);
    for (const auto& [name, header] : source.headers) {
      fs::create_directories((include / name).parent_path());
      os::write_file(include / name, as_file(name, header));
    }
    command.insert(command.begin() + 1, {main, "-I", include, "--transient-directory", folder.path()});
    return os::run(command);
  });
}

/// Reads the lines of the form `FILE:LINE[:COLUMN]: SEVERITY: MESSAGE`.
std::vector<Diagnostic> parse_diagnostics(const std::string& log) {
  std::vector<Diagnostic> diagnostics;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t severity = std::min(
        {line.find(": error: "), line.find(": fatal error: "), line.find(": warning: "), line.find(": note: ")});
    if (severity == line.npos || line.starts_with(' ')) continue;
    Diagnostic diagnostic{line.substr(0, severity), 0, line.substr(severity + 2)};
    for (int numbers = 0; numbers < 2; ++numbers) {
      const std::size_t colon = diagnostic.file.find_last_not_of("0123456789");
      if (colon == line.npos || diagnostic.file[colon] != ':') break;
      diagnostic.line = std::strtoul(&diagnostic.file[colon + 1], nullptr, 10);
      diagnostic.file.resize(colon);
    }
    diagnostics.push_back(std::move(diagnostic));
  }
  return diagnostics;
}

CompilationError generic_error(const Source& source, std::string message) {
  return CompilationError::Generic{{{source.name, 0, std::move(message)}}};
}

CompilationError error_in(const Source& source, const std::string& log) {
  std::vector<Diagnostic> diagnostics = parse_diagnostics(log);
  const auto is_error_in_source = [](const Diagnostic& diagnostic) {
    return diagnostic.line != 0 && !diagnostic.message.starts_with("warning") &&
           !diagnostic.message.starts_with("note");
  };
  if (std::ranges::none_of(diagnostics, is_error_in_source)) return generic_error(source, log);
  return CompilationError::Validation{std::move(diagnostics)};
}

/// A child that is forked while a library is half loaded can load none.
std::mutex& loader_lock() {
  return made_once([] { return LeafMutex(); });
}

/// A shared library, loaded from memory.
class Library {
 public:
  explicit Library(std::string_view bytes) {
    file_.write(bytes);
    const std::lock_guard lock(loader_lock());
    // The loader knows a library by its path, so the descriptor must not be reused while this one is loaded.
    handle_ = dlopen(("/proc/self/fd/" + std::to_string(file_.descriptor())).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle_) throw std::runtime_error(dlerror());
  }
  ~Library() {
    const std::lock_guard lock(loader_lock());
    dlclose(handle_);
  }

  const abi::Image& image() const {
    const void* image = dlsym(handle_, cache::kDeviceImageSymbol);
    if (!image) throw std::runtime_error("the compiler's output has no kernel image");
    return *static_cast<const abi::Image*>(image);
  }

 private:
  os::File file_ = os::File::in_memory("heddle-kernels");
  void* handle_ = nullptr;
};

/// The mangled name of the kernel for `source.instantiate[index]`; or, if that has C linkage, the name as it is.
std::string instance_name(const abi::Image& image, const Source& source, std::size_t index) {
  const std::string start = std::string(kInstance) + "<" + std::to_string(index) + ", ";
  for (const abi::Variable& variable : image.cpu_code[0]->variables) {
    const std::string marker = demangled(variable.name);
    if (!marker.starts_with(start)) continue;
    for (const abi::Kernel& kernel : image.kernels) {
      if (marker.ends_with("&(" + demangled(kernel.name) + ")>")) return kernel.name;
    }
  }
  return source.instantiate[index];
}

bool stays_inside(const fs::path& name) {
  return name.is_relative() && name.has_filename() && std::ranges::count(name, fs::path("..")) == 0;
}

/// `symbols` are those of `source.instantiate`.
LaunchResult<Compiled> with_instances(Compiled compiled, const Source& source, std::span<const std::string> symbols) {
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const LaunchResult<Kernel> kernel = compiled.module.kernel(symbols[index]);
    if (!kernel) return kernel.error();
    compiled.instances.emplace(source.instantiate[index], *kernel);
  }
  return compiled;
}

LaunchResult<Compiled> compile_with_heddlecc(const Source& source) {
  cache::Build built = build(source);
  if (!built.product) return error_in(source, built.log);

  const auto library = std::make_shared<const Library>(*built.product);
  const LaunchResult<Module> module = Module::from_image(&library->image(), library);
  if (!module) return module.error();
  std::vector<std::string> symbols(source.instantiate.size());
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    symbols[index] = instance_name(library->image(), source, index);
  }
  return with_instances({*module, {}, std::move(built.log), built.cached}, source, symbols);
}

bool is_installed(const fs::path& program) {
  if (program.has_parent_path()) return access(program.c_str(), X_OK) == 0;
  return std::ranges::any_of(os::paths_in_variable("PATH"),
                             [&](const fs::path& folder) { return access((folder / program).c_str(), X_OK) == 0; });
}

LaunchResult<Compiled> compile_with_vendor(Source source) {
  const Result<runtime::Devices>& found = runtime::devices();
  std::vector<const DeviceProperties*> devices;
  if (found) {
    for (const auto& server : found->servers) devices.push_back(&server->properties());
  }
  source.text = text_with_defines(source);
  Result<backend::VendorBuild, GpuError> built = backend::compile_with_vendor(source, devices);
  if (!built) {
    throw std::runtime_error("there is no '" + compiler_path() +
                             "', and no other compiler: " + built.error().message());
  }
  if (!built->image) return error_in(source, built->log);

  const LaunchResult<Module> module = Module::from_image(built->image.get(), built->image);
  if (!module) return module.error();
  // No other device can run this code, so a refusal is best told now, with its remedy.
  if (const std::vector<Kernel> kernels = module->kernels(); !kernels.empty()) {
    const LaunchResult<KernelAttributes> loaded = found->servers.front()->attributes(kernels.front().state());
    if (const auto* refusal = loaded ? nullptr : loaded.error().find<GpuError::DriverCallFailed>()) {
      return GpuError::DriverCallFailed{refusal->reason + " " + built->advice, refusal->code};
    }
  }
  return with_instances({*module, {}, std::move(built->log), false}, source, built->instances);
}

}  // namespace

std::string compiler_path() {
  if (const char* setting = std::getenv("HEDDLE_COMPILER"); setting && *setting) return setting;
  return os::find_in_home("bin/heddlecc").value_or("heddlecc");
}

LaunchResult<Kernel> Compiled::kernel(std::string_view name) const {
  const auto instance = instances.find(name);
  return instance == instances.end() ? module.kernel(name) : instance->second;
}

LaunchResult<Compiled> compile(const Source& source) try {
  for (const auto& [name, header] : source.headers) {
    if (!stays_inside(name))
      return generic_error(source, "the header '" + name + "' needs a relative path with no '..'");
  }
  return is_installed(compiler_path()) ? compile_with_heddlecc(source) : compile_with_vendor(source);
} catch (const std::runtime_error& error) {
  return generic_error(
      source, std::string(error.what()) + "; `heddle doctor` checks the compiler, and HEDDLE_COMPILER names another");
}

}  // namespace heddle
