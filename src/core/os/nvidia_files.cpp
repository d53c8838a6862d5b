#include "core/os/nvidia_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

namespace heddle::os {
namespace {

namespace fs = std::filesystem;

/// The entries of `folder` whose names start with `prefix`, the last by name first.
std::vector<fs::path> entries(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) found.push_back(entry->path());
  }
  std::sort(found.rbegin(), found.rend());
  return found;
}

/// CUDA 13's wheels share nvidia/cu13, and each of CUDA 12's has a folder of its own.
void add_wheels(std::vector<fs::path>& roots, const fs::path& prefix) {
  for (const fs::path& python : entries(prefix / "lib", "python3")) {
    std::vector<fs::path> wheels = entries(python / "site-packages/nvidia", "cu");
    roots.insert(roots.end(), wheels.rbegin(), wheels.rend());
  }
}

std::optional<fs::path> find_in_roots(std::initializer_list<const char*> names, int access_mode) {
  for (const fs::path& root : toolkit_roots()) {
    for (const char* name : names) {
      if (fs::path file = root / name; access(file.c_str(), access_mode) == 0) return file;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<fs::path> paths_in_variable(const char* name) {
  const char* value = secure_getenv(name);
  std::vector<fs::path> paths;
  for (std::string_view rest = value ? value : ""; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(':'));
    if (!item.empty()) paths.emplace_back(item);
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return paths;
}

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots = paths_in_variable("HEDDLE_CUDA_ROOT");
  if (!roots.empty()) return roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const fs::path& prefix : paths_in_variable(variable)) {
      roots.push_back(prefix);
      add_wheels(roots, prefix);
    }
  }
  for (const fs::path& home : paths_in_variable("HOME")) add_wheels(roots, home / ".local");
  roots.emplace_back("/usr/local/cuda");
  for (fs::path& versioned : entries("/usr/local", "cuda-1")) roots.push_back(std::move(versioned));
  roots.insert(roots.end(), {"/opt/cuda", "/usr/lib/nvidia-cuda-toolkit", "/usr"});
  return roots;
}

std::optional<fs::path> find_libdevice() {
  return find_in_roots({"nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"}, R_OK);
}

std::optional<fs::path> find_ptxas() { return find_in_roots({"bin/ptxas"}, X_OK); }

bool gpus_are_hidden() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible;
}

std::vector<std::string> native_gpu_flags() {
  const char* device = std::getenv("HEDDLE_DEVICE");
  if ((device && std::string_view(device) == "cpu") || gpus_are_hidden()) return {};
  const bool has_driver = access("/dev/nvidiactl", F_OK) == 0 || access("/proc/driver/nvidia", F_OK) == 0 ||
                          access(kWslDriver, F_OK) == 0 || !paths_in_variable("HEDDLE_CUDA_DRIVER").empty();
  if (!has_driver) return {};
  std::vector<std::string> flags = {"-arch=native"};
  // Naming it puts it in the cache's key, so that installing it takes effect.
  if (const std::optional<fs::path> libdevice = find_libdevice()) flags.push_back("--libdevice=" + libdevice->string());
  return flags;
}

}  // namespace heddle::os
