#include "backend/nvidia/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/format.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::nvidia {
namespace {

namespace fs = std::filesystem;

struct Names {
  const char* product;
  std::array<const char*, 2> files;  ///< For CUDA 13, and for 12 if that differs.
};

// In the order of LibraryKind. Not every library's version follows CUDA's.
constexpr Names kNames[] = {
    {"NVIDIA's driver", {"libcuda.so.1"}},
    {"NVRTC", {"libnvrtc.so.13", "libnvrtc.so.12"}},
    {"cuBLAS", {"libcublas.so.13", "libcublas.so.12"}},
    {"cuSOLVER", {"libcusolver.so.12", "libcusolver.so.11"}},
    {"cuSPARSE", {"libcusparse.so.12"}},
    {"cuRAND", {"libcurand.so.10"}},
};

std::vector<fs::path> folders_for(LibraryKind kind) {
  std::vector<fs::path> folders;
  if (kind == LibraryKind::Driver) {
    // The dynamic loader stops at the first file of the name, which may be a stub.
    folders = os::paths_in_variable("LD_LIBRARY_PATH");
    folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib",
                                   "/usr/local/nvidia/lib64", "/run/opengl-driver/lib"});
  } else {
    for (const fs::path& root : os::toolkit_roots()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  }
  return folders;
}

}  // namespace

const char* name_of(LibraryKind kind) { return kNames[static_cast<std::size_t>(kind)].product; }

std::vector<std::string> candidates_for(LibraryKind kind, int driver_version) {
  std::vector<std::string> candidates;
  const auto add_if_present = [&](const fs::path& file) {
    if (access(file.c_str(), F_OK) == 0) candidates.push_back(file);
  };
  if (kind == LibraryKind::Driver) {
    const std::vector<fs::path> chosen = os::paths_in_variable("HEDDLE_CUDA_DRIVER");
    if (!chosen.empty()) return {chosen.begin(), chosen.end()};
    // Only this one works on WSL, and a native driver package would hide it.
    add_if_present(os::kWslDriver);
  }
  const std::vector<fs::path> folders = folders_for(kind);
  std::array files = kNames[static_cast<std::size_t>(kind)].files;
  if (driver_version < 13000) std::ranges::reverse(files);
  for (const char* file : files) {
    if (!file) continue;
    candidates.emplace_back(file);
    for (const fs::path& folder : folders) add_if_present(folder / file);
  }
  return candidates;
}

Library::Library(void* handle) : handle_(handle) {
  const link_map* map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  std::error_code error;
  path_ = fs::canonical(map->l_name, error);
  if (error) path_ = map->l_name;
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

GpuError Library::lacks(const char* symbol) const {
  return GpuError::DriverSymbolMissing{formatted("{} has no function {}; install a newer version", path_, symbol)};
}

Search load_library(LibraryKind kind, const std::vector<std::string>& candidates,
                    const std::function<Result<void, GpuError>(const Library&)>& accept) {
  std::vector<Attempt> attempts;
  std::vector<void*> refused;
  for (const std::string& candidate : candidates) {
    void* const handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
      attempts.push_back({candidate, GpuError::DriverLibraryUnavailable{dlerror()}});
    } else if (std::ranges::find(refused, handle) == refused.end()) {
      Library library(handle);
      const Result<void, GpuError> accepted = accept ? accept(library) : Result<void, GpuError>();
      attempts.push_back({candidate, accepted ? std::nullopt : std::optional(accepted.error())});
      if (accepted) return {std::move(library), std::move(attempts)};
      refused.push_back(handle);
    }
  }
  for (const Attempt& attempt : attempts) {
    if (!attempt.failure->find<GpuError::DriverLibraryUnavailable>()) return {*attempt.failure, attempts};
  }
  const std::string reasons = joined(attempts, "; ", [](const Attempt& attempt) { return attempt.failure->message(); });
  return {GpuError::DriverLibraryUnavailable{formatted("{} cannot be loaded: {}", name_of(kind), reasons)}, attempts};
}

}  // namespace heddle::nvidia
