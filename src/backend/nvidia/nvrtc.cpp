#include "backend/nvidia/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "backend/nvidia/ptx_image.hpp"
#include "core/format.hpp"

namespace heddle::nvidia {
namespace {

using Words = std::vector<std::string>;

struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define HEDDLE_NVRTC_FUNCTION(name, parameters) Symbol<cu::CompileStatus parameters> name{#name};
#include "backend/nvidia/nvrtc_functions.def"

  Library library;
  int major = 0, minor = 0;
  std::vector<int> architectures;  ///< Ascending.

  template <class... P>
  Result<void, GpuError> call(const Symbol<cu::CompileStatus(P...)>& function,
                              std::type_identity_t<P>... arguments) const {
    const cu::CompileStatus status = function.address(arguments...);
    if (status == cu::CompileStatus::Success) return {};
    return GpuError::DriverCallFailed{formatted("{} returned {}, in {}; check that NVRTC is installed whole",
                                                function.name, static_cast<int>(status), library.path()),
                                      CudaRtError::Unknown};
  }

  std::filesystem::path folder() const { return std::filesystem::path(library.path()).parent_path(); }
};

Result<void, GpuError> initialise(Nvrtc& nvrtc) {
#define HEDDLE_NVRTC_FUNCTION(function, parameters) \
  if (!nvrtc.library.resolve(nvrtc.function)) return nvrtc.library.lacks(nvrtc.function.name);
#include "backend/nvidia/nvrtc_functions.def"
  HEDDLE_TRY(nvrtc.call(nvrtc.nvrtcVersion, &nvrtc.major, &nvrtc.minor));
  int count = 0;
  HEDDLE_TRY(nvrtc.call(nvrtc.nvrtcGetNumSupportedArchs, &count));
  nvrtc.architectures.resize(count);
  HEDDLE_TRY(nvrtc.call(nvrtc.nvrtcGetSupportedArchs, nvrtc.architectures.data()));
  // NVRTC opens this by its bare name, which pip's folders do not answer to.
  dlopen((nvrtc.folder() / formatted("libnvrtc-builtins.so.{}.{}", nvrtc.major, nvrtc.minor)).c_str(), RTLD_NOW);
  return {};
}

Result<Nvrtc, GpuError> load_nvrtc(const Driver& driver) {
  const Words candidates = candidates_for(LibraryKind::Nvrtc, driver.version);
  Nvrtc nvrtc;
  const Search search = load_library(LibraryKind::Nvrtc, candidates, [&](const Library& library) {
    nvrtc.library = library;
    return initialise(nvrtc);
  });
  if (!search.library) return search.library.error();
  return nvrtc;
}

/// NVRTC takes a flag and its value as one word, and has no use for the flags that are about the CPU or the target.
Words options_from(const Words& flags) {
  Words options;
  for (const std::string& word : flags) {
    if (word.starts_with('-') || options.empty()) {
      options.push_back(word == "-isystem" ? "-I" : word);
    } else {
      options.back() += options.back().size() == 2 ? word : "=" + word;
    }
  }
  std::erase_if(options, [](const std::string& option) {
    return std::ranges::any_of(std::array{"--cpu", "--gpu", "-O", "-g", "-arch", "-code"},
                               [&](const char* start) { return option.starts_with(start); });
  });
  return options;
}

/// From `FILE(LINE): catastrophic error: ` and `FILE(LINE): warning #177-D: ` to the usual form.
std::string in_usual_form(const std::string& log) {
  std::istringstream lines(log);
  std::string converted;
  for (std::string line; std::getline(lines, line); converted += line + '\n') {
    const std::size_t close = line.find("): ");
    if (close == line.npos || close == 0 || line.starts_with(' ')) continue;
    const std::size_t open = line.find_last_not_of("0123456789", close - 1), end = line.find(':', close + 2);
    if (open == line.npos || line[open] != '(' || end == line.npos) continue;
    const bool is_error = line.find("error", close) < end;
    line = formatted("{}:{}: {}{}", line.substr(0, open), line.substr(open + 1, close - open - 1),
                     is_error ? "error" : "warning", line.substr(end));
  }
  return converted;
}

std::vector<const char*> pointers_to(const Words& words) {
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  return pointers;
}

/// One run of NVRTC.
class Program {
 public:
  explicit Program(const Nvrtc& nvrtc) : nvrtc_(nvrtc) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() {
    if (handle_) nvrtc_.nvrtcDestroyProgram.address(&handle_);
  }

  /// False if the source or an option is refused. It sets the log and the instances of `build`.
  Result<bool, GpuError> compile(const Source& source, const Words& options, backend::VendorBuild& build) {
    std::vector<const char*> names, headers;
    for (const auto& [name, header] : source.headers) {
      names.push_back(name.c_str());
      headers.push_back(header.c_str());
    }
    HEDDLE_TRY(nvrtc_.call(nvrtc_.nvrtcCreateProgram, &handle_, source.text.c_str(), source.name.c_str(),
                           static_cast<int>(names.size()), headers.data(), names.data()));
    for (const std::string& name : source.instantiate) {
      HEDDLE_TRY(nvrtc_.call(nvrtc_.nvrtcAddNameExpression, handle_, name.c_str()));
    }
    const Result<void, GpuError> compiled =
        nvrtc_.call(nvrtc_.nvrtcCompileProgram, handle_, static_cast<int>(options.size()), pointers_to(options).data());
    const Result<std::string, GpuError> log = output(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    if (!log) return log.error();
    build.log = in_usual_form(log->substr(0, log->find('\0')));
    if (!compiled && build.log.empty()) return compiled.error();
    if (!compiled) return false;

    build.instances.clear();
    for (const std::string& name : source.instantiate) {
      const char* symbol = nullptr;
      HEDDLE_TRY(nvrtc_.call(nvrtc_.nvrtcGetLoweredName, handle_, name.c_str(), &symbol));
      build.instances.emplace_back(symbol);
    }
    return true;
  }

  Result<std::string, GpuError> binary(abi::GpuFormat format) const {
    return format == abi::GpuFormat::Ptx ? output(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX)
                                         : output(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN);
  }

 private:
  template <class Measure, class Read>
  Result<std::string, GpuError> output(const Measure& measure, const Read& read) const {
    std::size_t size = 0;
    HEDDLE_TRY(nvrtc_.call(measure, handle_, &size));
    std::string bytes(size, '\0');
    HEDDLE_TRY(nvrtc_.call(read, handle_, bytes.data()));
    return bytes;
  }

  const Nvrtc& nvrtc_;
  cu::Program handle_ = nullptr;
};

/// The newest architecture that NVRTC knows and each GPU can run, or else its oldest. The newest comes first.
std::set<int, std::greater<>> targets_for(const Nvrtc& nvrtc, std::span<const DeviceProperties* const> devices) {
  std::set<int, std::greater<>> targets;
  for (const DeviceProperties* device : devices) {
    const auto newer =
        std::ranges::upper_bound(nvrtc.architectures, 10 * device->compute_major + device->compute_minor);
    targets.insert(newer == nvrtc.architectures.begin() ? *newer : *std::prev(newer));
  }
  return targets;
}

}  // namespace

Result<backend::VendorBuild, GpuError> compile_with_nvrtc(const Driver& driver, const Source& source,
                                                          std::span<const DeviceProperties* const> devices) {
  static const auto& nvrtc = *new auto(load_nvrtc(driver));
  if (!nvrtc) return nvrtc.error();

  backend::VendorBuild build;
  build.advice = formatted(
      "NVRTC {}.{} compiled it, and the driver is for CUDA {}; install a newer driver, or the NVRTC of CUDA {}",
      nvrtc->major, nvrtc->minor, driver.version_text(), driver.version_text());
  std::vector<PtxImage::Binary> binaries;
  for (const int architecture : targets_for(*nvrtc, devices)) {
    Words options = options_from(source.flags);
    const std::string include = nvrtc->folder().parent_path() / "include";
    // A function with no qualifier, which heddlecc would leave out, is an error unless it counts as device code.
    options.insert(options.end(), {formatted("-arch=sm_{}", architecture), "-default-device", "-I" + include,
                                   "-I" + include + "/cccl"});
    Program program(*nvrtc);
    const Result<bool, GpuError> compiled = program.compile(source, options, build);
    if (!compiled) return compiled.error();
    if (!*compiled) return build;
    for (const abi::GpuFormat format : {abi::GpuFormat::Cubin, abi::GpuFormat::Ptx}) {
      Result<std::string, GpuError> bytes = program.binary(format);
      if (!bytes) return bytes.error();
      binaries.push_back({std::move(*bytes), format, static_cast<std::uint32_t>(architecture)});
    }
  }
  const auto image = std::make_shared<const PtxImage>(std::move(binaries));
  build.image = {image, &image->get()};
  return build;
}

}  // namespace heddle::nvidia
