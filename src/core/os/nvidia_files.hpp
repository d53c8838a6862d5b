// Where NVIDIA's installers and packages put their files. Nothing here is needed on the CPU.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::os {

/// The folders that may hold part of a CUDA toolkit, best first: CUDA_HOME, CUDA_PATH, the active conda and Python
/// environments, the user's pip packages, and the system's toolkits. HEDDLE_CUDA_ROOT, if set, is the only one.
std::vector<std::filesystem::path> toolkit_roots();

/// NVIDIA's device math library.
std::optional<std::filesystem::path> find_libdevice();
/// NVIDIA's assembler.
std::optional<std::filesystem::path> find_ptxas();

inline constexpr const char* kWslDriver = "/usr/lib/wsl/lib/libcuda.so.1";

inline constexpr std::string_view kHowToGetLibdevice =
    "install it with 'pip install nvidia-nvvm' (in the active environment, or with --user), or set CUDA_HOME to a "
    "toolkit";

/// The items of a variable that is written like PATH. It counts as unset in a program with raised privileges.
std::vector<std::filesystem::path> paths_in_variable(const char* name);

/// Whether CUDA_VISIBLE_DEVICES is set and empty.
bool gpus_are_hidden();

/// What to give heddlecc, beside --cpu=native, for a build that runs on this machine: nothing unless it may use a GPU.
/// This loads no driver.
std::vector<std::string> native_gpu_flags();

}  // namespace heddle::os
